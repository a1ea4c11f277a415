"""Which cluster and namespace are meant, by kubectl's rules."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from accelplane_kube import credentials
from accelplane_runtime.errors import UserError, suggest

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Choice(NamedTuple):
    files: Path | None
    """Joined as in KUBECONFIG. None stands for the pod's service account."""
    context: str | None
    namespace: str


class _Context(msgspec.Struct, frozen=True):
    namespace: str = ""


class _Named(msgspec.Struct):
    name: str
    context: _Context = _Context()


class _Config(msgspec.Struct, rename="kebab"):
    current_context: str = ""
    contexts: list[_Named] | str = []  # the loader leaves `null` as a word


def choose(given: Path | None, context: str | None) -> Choice:
    """Of several files, the first to set a value wins."""
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    searched = listed or [Path(os.path.expanduser("~/.kube/config"))]
    files = [given] if given else [file for file in searched if os.path.exists(file)]
    configs = {file: config for file in files if (config := _read(file))}
    if not configs:
        if not (given or context) and credentials.available(None):
            own = credentials.SERVICE_ACCOUNT / "namespace"
            return Choice(None, None, own.read_text().strip() if own.exists() else "default")
        raise UserError(
            f"no cluster: there is no kubeconfig in {given or ', '.join(map(str, searched))}; "
            "pass --kubeconfig FILE or set KUBECONFIG"
        )
    namespaces: dict[str, str] = {}
    for config in configs.values():
        context = context or config.current_context
        for each in () if isinstance(config.contexts, str) else config.contexts:
            namespaces.setdefault(each.name, each.context.namespace or "default")
    if not context or context not in namespaces:
        problem = f"no context {context!r}" if context else "no current context"
        advice = suggest(context or "", namespaces) if namespaces else "log in to a cluster"
        raise UserError(f"no cluster: the kubeconfig has {problem}; for --context, {advice}")
    return Choice(Path(os.pathsep.join(map(str, configs))), context, namespaces[context])


def _read(file: Path) -> _Config | None:
    try:
        content = yaml.load(file.read_bytes(), _Loader)
        return msgspec.convert(content, _Config) if content else None
    except OSError as error:
        problem = error.strerror
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # A YAML error quotes the line that it stopped at, and that may be a token.
        mark = getattr(error, "problem_mark", None)
        problem = f"not YAML at line {mark.line + 1}" if mark else "it is not a kubeconfig"
    raise UserError(f"no cluster: cannot use kubeconfig {file}: {problem}; mend it or pass another")
