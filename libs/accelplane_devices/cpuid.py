"""The size of SGX's enclave page cache by the processor's word, for kernels before 6.0."""

import ctypes
import mmap
import platform
from collections.abc import Callable

Registers = tuple[int, int, int, int]
"""EAX, EBX, ECX and EDX."""

# void cpuid(uint32 leaf, uint32 subleaf, uint32 registers[4])
_CODE = bytes.fromhex(
    "53"  # push rbx
    "4989d0"  # mov r8, rdx
    "89f8"  # mov eax, edi
    "89f1"  # mov ecx, esi
    "0fa2"  # cpuid
    "418900"  # mov [r8], eax
    "41895804"  # mov [r8+4], ebx
    "41894808"  # mov [r8+8], ecx
    "4189500c"  # mov [r8+12], edx
    "5b"  # pop rbx
    "c3"  # ret
)
_SGX_LEAF = 0x12
_SECTIONS = range(2, 66)


def cpuid(leaf: int, subleaf: int) -> Registers:
    """Zeros on another kind of processor, or where a security policy forbids running the code.

    The kernel's /dev/cpu/0/cpuid would need a module and a privileged container.
    """
    if platform.machine() != "x86_64":
        return 0, 0, 0, 0
    try:
        page = mmap.mmap(-1, len(_CODE), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    except OSError:
        return 0, 0, 0, 0
    with page:
        page.write(_CODE)
        signature = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p)
        out = (ctypes.c_uint32 * 4)()
        signature(ctypes.addressof(ctypes.c_char.from_buffer(page)))(leaf, subleaf, out)
    return out[0], out[1], out[2], out[3]


def epc_bytes(ask: Callable[[int, int], Registers] = cpuid) -> int:
    """0 without SGX."""
    if ask(0, 0)[0] < _SGX_LEAF or not ask(7, 0)[1] & 0b100:
        return 0
    total = 0
    for subleaf in _SECTIONS:
        kind, _, low, high = ask(_SGX_LEAF, subleaf)
        if kind & 0xF == 0:
            break
        if kind & 0xF == 1:
            total += (high & 0xFFFFF) << 32 | low & 0xFFFFF000
    return total
