import struct
import subprocess

from accelplane_devices.fpga_programming.ioctl import DFL, OPAE
from tests.support.fpga_ioctl import compile_c

IN_HEADER = {
    "api_version": ("DFL_FPGA_GET_API_VERSION", None),
    "port_info": ("DFL_FPGA_PORT_GET_INFO", "struct dfl_fpga_port_info"),
    "region_info": ("DFL_FPGA_PORT_GET_REGION_INFO", "struct dfl_fpga_port_region_info"),
    "port_pr": ("DFL_FPGA_FME_PORT_PR", "struct dfl_fpga_fme_port_pr"),
    "port_release": ("DFL_FPGA_FME_PORT_RELEASE", None),
    "port_assign": ("DFL_FPGA_FME_PORT_ASSIGN", None),
}


def test_dfl_numbers_sizes_and_offsets_are_those_of_the_kernels_header(tmp_path):
    ours = {}
    for name, request in DFL._asdict().items():
        macro, structure = IN_HEADER[name]
        ours[macro] = request.number
        ours[f"sizeof({structure})" if structure else f"_IOC_SIZE({macro})"] = request.layout.size
        offset = 0
        for field, kind in request.types.items() if structure else ():
            ours[f"offsetof({structure}, {field})"] = offset
            ours[f"sizeof((({structure} *)0)->{field})"] = size = struct.calcsize(f"={kind}")
            offset += size
    includes = ("stddef.h", "stdio.h", "sys/ioctl.h", "linux/fpga-dfl.h")
    source = tmp_path / "measure.c"
    source.write_text(
        "".join(f"#include <{name}>\n" for name in includes)
        + "int main(void) {\n"
        + "".join(f'printf("%zu\\n", (size_t)({expression}));\n' for expression in ours)
        + "}\n"
    )
    printed = subprocess.check_output(compile_c(source, tmp_path / "measure"), text=True)
    assert dict(zip(ours, map(int, printed.split()), strict=True)) == ours


def test_opae_numbers_and_sizes():
    """Its header is in no kernel, so these are the documented values."""
    assert [(request.number, request.layout.size) for request in OPAE] == [
        (0xB500, 0),
        (0xB541, 24),
        (0xB542, 32),
        (0xB580, 32),
        (0xB581, 12),
        (0xB582, 12),
    ]
