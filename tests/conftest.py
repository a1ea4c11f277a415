import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Each module of tests/support may define fixtures.
pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    f"tests.support.{path.stem}"
    for path in sorted((Path(__file__).parent / "support").glob("[a-z]*.py"))
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
SLOWEST = ("real_node", "install", "operator", "sre", "webhook", "sim", "faults")
CORPUS = TESTS.parents[1] / "shared" / "corpus"
NO_CORPUS = "the reference's data files are not beside this checkout"


@pytest.fixture(scope="session")
def corpus():
    """Outside test inputs. They are optional, so this is the one skip that CI accepts."""
    if not CORPUS.is_dir():
        pytest.skip(NO_CORPUS)
    return CORPUS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share costly fixtures, so they go to one worker. The slowest start first."""

    def folder(item):
        return item.path.relative_to(TESTS).parts[0]

    items.sort(key=lambda item: [*SLOWEST, folder(item)].index(folder(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(folder(item)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and NO_CORPUS not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"CI does not accept a skip: {report.longrepr}"
    return report
