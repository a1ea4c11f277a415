"""FPGAs. `FAMILY` is loaded on first use, so that the hook imports `layout` without it."""


def __getattr__(name: str) -> object:
    if name != "FAMILY":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from accelplane_devices.fpga.family import FAMILY

    return FAMILY
