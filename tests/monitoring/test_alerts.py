import json
import re
import subprocess
from pathlib import Path

import yaml

from tests.monitoring.shipped import ALERTS, FOLDER, ROOT, promtool_program

# All as text: to YAML, promtool's `0x30` is a number.
CASES = yaml.load((Path(__file__).parent / "alert_cases.yaml").read_text(), yaml.BaseLoader)


def promtool(*argv):
    done = subprocess.run([promtool_program(), *argv], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_promtool_accepts_the_rules():
    assert f"{len(ALERTS)} rules found" in promtool("check", "rules", FOLDER / "alerts.yaml")


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    assert CASES.keys() == ALERTS.keys()
    files = []
    for name, case in CASES.items():
        tests = []
        labels = {"alertname": name, "alertstate": "firing"} | ALERTS[name]["labels"]
        spelt = ",".join(f'{key}="{value}"' for key, value in (labels | case["labels"]).items())
        firing = [{"labels": f"ALERTS{{{spelt}}}", "value": 1}]
        for state, expected in (("fires", firing), ("quiet", [])):
            question = {
                "expr": f'ALERTS{{alertname="{name}",alertstate="firing"}}',
                "eval_time": case.get("at", "30m"),
                "exp_samples": expected,
            }
            tests.append(
                {
                    "name": f"{name} {state}",
                    "interval": "1m",
                    "input_series": [{"series": s, "values": v} for s, v in case[state].items()],
                    "promql_expr_test": [question],
                }
            )
        rule = (
            tmp_path / f"{name}.yaml"
        )  # alone, as each case evaluates every rule that it is given
        rule.write_text(json.dumps({"groups": [{"name": name, "rules": [ALERTS[name]]}]}))
        files.append(tmp_path / f"{name}-test.yaml")
        files[-1].write_text(json.dumps({"rule_files": [str(rule)], "tests": tests}))
    promtool("test", "rules", *files)


def test_each_summary_names_only_labels_that_its_alert_has():
    for name, rule in ALERTS.items():
        named = re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
        assert set(named) == CASES[name]["labels"].keys(), name


def test_alerts_and_runbook_entries_match():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert entries == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"
