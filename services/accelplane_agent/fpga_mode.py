"""The Node annotation that overrides the FPGA mode.

It is read once, and only on a node that has an FPGA and credentials, so that no other agent loads
an HTTP client or calls the API server.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from urllib.parse import quote

import anyio
import anyio.to_thread
import msgspec

from accelplane_agent.adviser import Adviser
from accelplane_agent.node import Node
from accelplane_devices.fpga.family import FpgaSettings
from accelplane_devices.model import Scan
from accelplane_kube import credentials
from accelplane_kube.errors import ApiError
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.logs import log

ANNOTATION = "fpga.intel.com/device-plugin-mode"
_LOOKUP_SECONDS = 2.0
_FINAL_STATUSES = (403, 404)


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] = {}


class _NodeObject(msgspec.Struct):
    metadata: _Metadata


class FpgaMode(Adviser[FpgaSettings]):
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        super().__init__(node, rescan)
        self._present = anyio.Event()
        self._asked = not credentials.available(node.kubeconfig)
        self._override: FpgaSettings | None = None

    def adjust(self, settings: FpgaSettings) -> FpgaSettings:
        if self._override is None:
            return settings
        return msgspec.structs.replace(settings, mode=self._override.mode)

    def amend(self, settings: FpgaSettings, scan: Scan) -> Scan | None:
        if self._asked or not (scan.devices or scan.findings):
            return scan
        self._present.set()
        return None  # a pod could take a port in the wrong mode meanwhile

    async def run(self) -> None:
        await self._present.wait()
        await anyio.to_thread.run_sync(self._import_client, abandon_on_cancel=True)
        retry = Backoff(1, 300)
        while True:
            if await self._look_up():
                return
            await anyio.sleep(retry.next())

    def _import_client(self) -> None:
        """In a thread, while the other families register. `_read` imports again in any case."""
        with suppress(ImportError):
            import_module("accelplane_kube.client")
            if self.node.kubeconfig:
                import_module("kubernetes_asyncio")

    async def _look_up(self) -> bool:
        """Whether the outcome is final."""
        final = True
        try:
            with anyio.fail_after(_LOOKUP_SECONDS):
                mode = await self._read()
        except (ApiError, UserError, TimeoutError) as error:
            final = isinstance(error, UserError) or getattr(error, "status", 0) in _FINAL_STATUSES
            if final or not self._asked:
                log.warning(
                    "fpga.mode_unknown",
                    reason=f"cannot read the Node, so the set mode stands: {describe(error)}",
                    remedy="check --node-name, the credentials and their right to get nodes",
                )
        else:
            self._adopt(mode)
        self._asked = True
        self.rescan()
        return final

    async def _read(self) -> str | None:
        from accelplane_kubelet.api_access import node_api

        async with node_api(self.node.kubeconfig, self.node.master) as api:
            found = await api.get(f"/api/v1/nodes/{quote(self.node.name, safe='')}", _NodeObject)
        return found.metadata.annotations.get(ANNOTATION)

    def _adopt(self, mode: str | None) -> None:
        if mode is None:
            return
        try:
            self._override = msgspec.convert({"mode": mode}, FpgaSettings)
        except msgspec.ValidationError:
            self.node.bus.report(
                "warning",
                "fpga.mode_refused",
                reason=f"the Node's annotation {ANNOTATION} is {mode[:64]!r}, which is no mode",
                remedy="set it to af, region or regiondevel, and restart the agent",
            )
        else:
            log.info("fpga.mode_overridden", mode=mode, reason=f"the Node's {ANNOTATION}")
