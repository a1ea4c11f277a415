"""A stand-in for the FPGA drivers' ioctls: a preloaded library, built from `fpga_ioctl.c`.

    driver = fpga_ioctl(folder, root)      # the fixture; `root` holds the fake sys/ and dev/
    subprocess.run(..., env=driver.env)
    assert driver.calls() == [Call("pr", "dfl-fme.0", 0, payload_for(AFU_ID))]

It answers both drivers' requests on the nodes in `root/dev`, checks their arguments as a driver
would, and hands every other ioctl to the kernel. Programming a port writes the first 32 bytes of
the payload to its `afu_id`, which is how `bitstreams.gbs` builds payloads. The library takes
nothing from the environment: its settings and records are files in `folder`.

Where runc starts the installed hook inside a sandbox:

1. Choose a `folder` that is writable, and has the same path, inside the sandbox. Pass `root="/"`
   if the sandbox shows the fake tree as its `/sys` and `/dev`; it is resolved in there. The
   `afu_id` files must be writable.
2. Have the library loaded in one of two ways. Write `driver.library` to the sandbox's own
   `/etc/ld.so.preload`, which the hook's loader reads whatever its environment. Or start
   containerd with `driver.env`: the CDI specification gives the hook no environment, so it
   inherits runc's, which is containerd's. Other programs that load the library are not affected.
3. Run `accelplane provision fpga` for the sandbox's `/opt`, and put bitstreams in its `/srv` with
   `bitstreams.store`. The hook runs in runc's mount namespace, so that is where the fake `/sys`
   and the `/dev/dfl-*` nodes must be.

In a chroot, pass the folder's path as seen from inside as `LD_PRELOAD`'s directory.
"""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest


class Call(NamedTuple):
    name: str  # pr, release or assign
    node: str
    port_id: int
    payload: bytes | None = None


class FpgaDriver:
    def __init__(self, built, folder, root):
        self.folder = folder
        folder.mkdir(parents=True)
        (folder / "root").symlink_to(root)
        (folder / "calls").touch()
        self.library = Path(shutil.copy(built, folder))
        self.env = {"LD_PRELOAD": str(self.library)}

    def calls(self):
        """The requests that would change a card, oldest first, refused ones included."""
        rows = map(str.split, (self.folder / "calls").read_text().splitlines())
        return [
            Call(name, node, int(port), None if file == "-" else (self.folder / file).read_bytes())
            for name, node, port, file in rows
        ]

    def fail(self, errno, status=0):
        """Refuse changes with `errno` (0 accepts them). OPAE also reports `status`."""
        (self.folder / "errno").write_text(str(errno))
        (self.folder / "status").write_text(str(status))

    def show(self, afu_id):
        """Make a port show `afu_id` once it is programmed, whatever the payload."""
        (self.folder / "afu_id").write_text(afu_id)


def compile_c(source, output, *flags):
    if not (shutil.which("cc") and Path("/usr/include/linux/fpga-dfl.h").exists()):
        pytest.skip("needs a C compiler and the kernel's headers (gcc, linux-libc-dev)")
    subprocess.run(["cc", "-Wall", *flags, "-o", output, source], check=True)
    return output


@pytest.fixture(scope="session")
def fpga_ioctl(tmp_path_factory):
    """`fpga_ioctl(folder, root)` makes `folder` and gives an `FpgaDriver`."""
    library = tmp_path_factory.mktemp("fpga-ioctl") / "fpga_ioctl.so"
    compile_c(Path(__file__).with_suffix(".c"), library, "-shared", "-fPIC")
    return lambda folder, root: FpgaDriver(library, folder, root)
