"""Our container image, built from the checkout's Dockerfile by a real Docker engine."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.docker import BASE_FILES, CHECKOUT, build_inputs, cache, cached, running_engine
from tests.support.sandbox import require_root


class Image(NamedTuple):
    name: str
    archive: Path
    """From `docker save`, for the real node's `import_image`."""


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """Built again only if its sources have changed."""
    from accelplane_api.operator.images import DEFAULT_IMAGE

    require_root()
    folder = tmp_path_factory.mktemp("image")

    def build(target):
        with running_engine(folder / "engine", store="image") as engine:
            engine.build(DEFAULT_IMAGE, "accelplane")
            engine.docker("save", f"--output={target}/image.tar", DEFAULT_IMAGE)
            engine.prune("dependencies")

    sources = [(str(path.relative_to(CHECKOUT)), path.read_bytes()) for path in build_inputs()]
    with cached(cache() / "image", (DEFAULT_IMAGE, BASE_FILES, sources), build) as built:
        archive = Path(shutil.copy(built / "image.tar", folder))  # another run may replace it
    yield Image(DEFAULT_IMAGE, archive)
    archive.unlink()
