from unittest import mock

import pytest

from tests.install.site import Site, service_names
from tests.support.real_node import ADDRESS, KUBELET, running_node

SETTINGS = {
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "syncFrequency": "2s",  # how soon a pod sees a change to a Secret or a ConfigMap
}


@pytest.fixture(scope="package")
def bare_site(image, tmp_path_factory):
    """A node that has our image, and nothing of ours installed."""
    with (
        mock.patch.dict(KUBELET, SETTINGS),
        running_node(tmp_path_factory.mktemp("node")) as node,
        service_names(node),
    ):
        node.import_image(image.archive)
        yield Site(node)


@pytest.fixture
def site(bare_site, request):
    failures = request.session.testsfailed
    yield bare_site
    if request.session.testsfailed > failures:
        print(bare_site.describe())
