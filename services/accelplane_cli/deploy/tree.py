"""All that is written to `deploy/`."""

from importlib.metadata import version
from pathlib import Path

from accelplane_cli.deploy import helm, kustomize, olm
from accelplane_cli.deploy.samples import samples
from accelplane_cli.deploy.text import GENERATED
from accelplane_runtime.errors import UserError


def files(olm_image: str = olm.PLACEHOLDER) -> dict[str, str]:
    release = version("accelplane")
    folders = {
        "helm/accelplane": helm.chart(release),
        "kustomize": kustomize.tree(),
        "olm": olm.bundle(release, olm_image),
        "samples": samples(),
    }
    return {f"{top}/{name}": text for top, each in folders.items() for name, text in each.items()}


def write(root: Path, olm_image: str) -> None:
    """A file that we wrote earlier and no longer have is removed. Other files are left alone."""
    wanted = {root / name: text for name, text in files(olm_image).items()}
    try:
        for folder in {path.parent for path in wanted}:
            folder.mkdir(parents=True, exist_ok=True)
            for path in set(folder.glob("*.yaml")) - wanted.keys():
                if GENERATED[2:-1].encode() in path.read_bytes()[:200]:
                    path.unlink()
        for path, text in wanted.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"cannot write {error.filename}: {error.strerror}; choose another folder"
        ) from error
