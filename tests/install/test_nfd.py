"""The NFD rules. Helm runs their label templates, as both use Go's."""

import json

import yaml

from accelplane_api.install.nfd import nfd_rules
from accelplane_devices.catalog import DSA_IDS, NPU_IDS
from accelplane_devices.qat.settings import PROVISIONED_IDS
from tests.install.helm import helm

RULES = {rule["name"]: rule for each in nfd_rules() for rule in each["spec"]["rules"]}


def test_a_node_with_unlike_gpus_has_each_model_counted(tmp_path):
    gpus = [("0380", "56c0"), ("0300", "46a6"), ("0380", "0bd5"), ("0380", "56c0")]
    features = {"pci": {"device": [{"class": kind, "device": model} for kind, model in gpus]}}
    template = RULES["intel.gpu.device-id"]["labelsTemplate"]
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: nfd, version: 1.0.0}")
    (tmp_path / "values.yaml").write_text(json.dumps(features))
    (tmp_path / "templates/labels.yaml").write_text(
        '{{ define "labels" }}'
        + template
        + '{{ end }}text: {{ include "labels" .Values | toJson }}'
    )

    labels = yaml.safe_load(helm("template", tmp_path).stdout)["text"].splitlines()

    counts = {"0380-56c0": 2, "0300-46a6": 1, "0380-0bd5": 1}
    assert set(filter(None, labels)) == {
        f"gpu.intel.com/device-id.{model}.{fact}"
        for model, count in counts.items()
        for fact in ("present=true", f"count={count}")
    }


def test_the_rules_know_the_devices_that_the_agent_knows():
    for family, ids in (("dsa", DSA_IDS), ("npu", NPU_IDS), ("qat", PROVISIONED_IDS)):
        listed = RULES[f"intel.{family}"]["matchFeatures"][0]["matchExpressions"]["device"]["value"]
        assert {f"0x{each}" for each in listed} == set(ids)


def test_each_label_goes_to_the_same_pci_devices_as_with_the_references_rules(corpus):
    def devices(rules):
        found = {}
        for rule in rules:
            alternatives = [each["matchFeatures"] for each in rule.get("matchAny", ())]
            terms = [term for each in (rule["matchFeatures"], *alternatives) for term in each]
            pci = [term["matchExpressions"] for term in terms if term["feature"] == "pci.device"]
            for label in rule.get("labels", {}).items():
                found.setdefault(label, set()).update(
                    (key, value) for each in pci for key in each for value in each[key]["value"]
                )
        return found

    files = (yaml.safe_load(path.read_text()) for path in corpus.glob("control/nfd/*.yaml"))
    assert devices(RULES.values()) == devices(r for each in files for r in each["spec"]["rules"])
