"""A fake host. Its state is on disk and under a lock, so several processes can work on it."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from accelplane_devices.bundle.notes import NOTES_FILE
from accelplane_runtime.errors import UserError, suggest
from accelplane_sim.hardware.board import Board, Footprint, make_node
from accelplane_sim.hardware.fpga import Fpga
from accelplane_sim.hardware.gpu import Gpu
from accelplane_sim.hardware.idxd import Dsa, Iaa
from accelplane_sim.hardware.qat import Qat
from accelplane_sim.hardware.simple import Dlb, Npu, Sgx

DeviceSpec = Fpga | Gpu | Qat | Sgx | Dsa | Iaa | Dlb | Npu

_EMPTY_MACHINE = ("dev/char", "sys/class", "sys/bus/pci/devices", "sys/bus/pci/drivers")


class _Plugged(msgspec.Struct):
    spec: DeviceSpec
    footprint: Footprint
    healthy_files: dict[str, str] | None = None
    """While the device has failed: what its fault overwrote."""


class Machine:
    """Keeps a kernel-like `sys/` and `dev/` under `root`.

    Device nodes are plain files, or with `mknod` (which needs root) character devices. A device's
    name is its PCI address, or `sgx`.
    """

    def __init__(self, root: Path, mknod: bool = False) -> None:
        self.root = Path(root)
        self._mknod = mknod
        self._state = self.root / "machine.json"
        for directory in _EMPTY_MACHINE:
            (self.root / directory).mkdir(parents=True, exist_ok=True)

    def plug(self, spec: DeviceSpec) -> str:
        if (self.root / NOTES_FILE).exists():
            raise UserError("this node was rebuilt from a bundle; edit its files, or use another")
        try:  # a spec made in code has not had its limits checked
            msgspec.convert(msgspec.to_builtins(spec), DeviceSpec)
        except msgspec.ValidationError as error:
            raise UserError(f"cannot plug this {type(spec).__name__}: {error}") from None
        with self._changing() as plugged:
            if isinstance(spec, Sgx) and "sgx" in plugged:
                raise UserError("this machine already has SGX; unplug `sgx` first")
            board = Board(self.root, (d.footprint for d in plugged.values()), mknod=self._mknod)
            try:
                name = spec.build(board)
                board.announce()
            except OSError as error:
                self._remove(board.footprint)
                raise UserError(f"cannot lay out the device under {self.root}: {error}") from None
            plugged[name] = _Plugged(spec, board.footprint)
            return name

    def unplug(self, name: str) -> None:
        with self._changing() as plugged:
            self._remove(_find(plugged, name).footprint)
            del plugged[name]

    def fail(self, name: str) -> None:
        """Makes the device show what it would after a fault. Failing it again changes nothing."""
        with self._changing() as plugged:
            device = _find(plugged, name)
            if device.healthy_files is not None:
                return
            faults = device.footprint.fault_files
            device.healthy_files = {path: (self.root / path).read_text() for path in faults}
            for path, text in faults.items():
                _replace(self.root / path, f"{text}\n".encode())
            for node in device.footprint.fault_nodes:
                (self.root / node).unlink(missing_ok=True)

    def heal(self, name: str) -> None:
        with self._changing() as plugged:
            device = _find(plugged, name)
            for path, text in (device.healthy_files or {}).items():
                _replace(self.root / path, text.encode())
            for node, minor in device.footprint.nodes.items():
                make_node(self.root / node, minor, mknod=device.footprint.mknod)
            device.healthy_files = None

    def devices(self) -> dict[str, DeviceSpec]:
        return {name: device.spec for name, device in self._load().items()}

    def failed(self) -> set[str]:
        return {name for name, device in self._load().items() if device.healthy_files is not None}

    def _load(self) -> dict[str, _Plugged]:
        try:
            return msgspec.json.decode(self._state.read_bytes(), type=dict[str, _Plugged])
        except FileNotFoundError:
            return {}
        except msgspec.DecodeError as error:
            raise UserError(f"{self._state} is damaged ({error}); remove {self.root}") from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, _Plugged]]:
        with (self.root / "machine.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            plugged = self._load()
            yield plugged
            _replace(self._state, msgspec.json.encode(plugged))

    def _remove(self, footprint: Footprint) -> None:
        # Nodes go last: with no uevents here, their removal is what tells a watcher to look.
        for relative in (*reversed(footprint.paths), *footprint.nodes):
            path = self.root / relative
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def _find(plugged: dict[str, _Plugged], name: str) -> _Plugged:
    if name not in plugged:
        hint = suggest(name, plugged) if plugged else "it has none; plug one first"
        raise UserError(f"this machine has no device {name!r}; {hint}")
    return plugged[name]


def _replace(path: Path, content: bytes) -> None:
    """A reader sees the old content or the new, as in sysfs."""
    temporary = path.with_name(f".{path.name}.new")
    temporary.write_bytes(content)
    temporary.replace(path)
