import pytest
import yaml

from tests.operator.site import running_site


@pytest.fixture(scope="package")
def shared_site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def site(shared_site):
    yield shared_site
    shared_site.clear()


def _by_family(folder, pattern):
    loaded = [yaml.safe_load(path.read_text()) for path in sorted(folder.glob(pattern))]
    assert len(loaded) == 8
    kinds = (each["spec"].get("names", each)["kind"] for each in loaded)
    return {k.removesuffix("DevicePlugin").lower(): v for k, v in zip(kinds, loaded, strict=True)}


@pytest.fixture(scope="session")
def samples(corpus):
    return _by_family(corpus / "control/samples", "*.yaml")


@pytest.fixture(scope="session")
def reference_crds(corpus):
    return _by_family(corpus / "control/crds", "deviceplugin*.yaml")
