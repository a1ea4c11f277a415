"""`accelplane webhook`."""

import argparse
import os
from functools import partial
from pathlib import Path

import anyio
from aiohttp import web

from accelplane_api.flags import dns_label, object_name
from accelplane_api.manifests.webhooks import FPGA_ROUTE, OBSERVER_ROUTE, SGX_ROUTE, plugin_route
from accelplane_api.names import NAMESPACE
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.images import DEFAULT_IMAGE, Images, image_flag, pins_in
from accelplane_bus import Bus
from accelplane_bus.topics import FUNCTIONS, REGIONS
from accelplane_kube.client import open_api
from accelplane_kube.credentials import add_kubeconfig_flag
from accelplane_kube.errors import ApiError
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.flags import add_flag, add_service_flags, address
from accelplane_runtime.http import serve_http
from accelplane_runtime.logs import log
from accelplane_runtime.monitor import Monitor
from accelplane_webhook.authority import keep_certificate
from accelplane_webhook.certificate import ServingCertificate
from accelplane_webhook.direct_read import DirectReader
from accelplane_webhook.mappings import Mappings
from accelplane_webhook.observer import observe_pod
from accelplane_webhook.plugin_hooks import default_plugin, validate_plugin
from accelplane_webhook.pod_hooks import admit_fpga, admit_sgx
from accelplane_webhook.review import MAX_BODY_BYTES, Reviewer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kubeconfig_flag(parser)
    add_flag(
        parser,
        "--listen",
        type=address,
        default=":9443",
        metavar="HOST:PORT",
        help="default: %(default)s",
    )
    add_flag(
        parser,
        "--cert-dir",
        type=Path,
        default="/tmp/k8s-webhook-server/serving-certs",
        metavar="DIR",
        help="holds tls.crt and tls.key, which may change at any time (default: %(default)s)",
    )
    add_flag(
        parser,
        "--cert-secret",
        type=object_name,
        metavar="NAME",
        help="issue the certificate, keep it in this Secret and write it to --cert-dir",
    )
    add_flag(
        parser,
        "--namespace",
        type=dns_label,
        default=NAMESPACE,
        metavar="NS",
        help="of that Secret and of the webhook's Service (default: %(default)s)",
    )
    add_flag(
        parser,
        "--plugin-image",
        type=image_flag,
        default=DEFAULT_IMAGE,
        metavar="IMAGE",
        help="accelplane's image, as the controller is given it (default: %(default)s)",
    )
    add_service_flags(parser)


async def serve(args: argparse.Namespace, bus: Bus, monitor: Monitor) -> None:
    certificate = None if args.cert_secret else ServingCertificate(args.cert_dir, monitor.metrics)
    async with (
        open_api(args.kubeconfig, "webhook", lean=True) as api,
        bus.reader(FUNCTIONS) as functions,
        bus.reader(REGIONS) as regions,
        anyio.create_task_group() as tasks,
    ):
        if certificate is None:
            where = (args.namespace, args.cert_secret, args.cert_dir)
            await tasks.start(keep_certificate, api, *where, monitor.metrics)
            certificate = ServingCertificate(args.cert_dir, monitor.metrics)
        direct = DirectReader(api, monitor.metrics)
        mappings = Mappings(functions, regions, direct, bus, monitor.metrics)
        images = Images(args.plugin_image, pins_in(os.environ))
        app = _application(Reviewer(bus, monitor.metrics), bus, mappings, images)
        bound = await tasks.start(serve_http, app, args.listen, certificate.context)
        log.info("webhook.listening", address=str(bound))
        tasks.start_soon(monitor.serve)
        tasks.start_soon(bus.run)
        tasks.start_soon(certificate.run)
        tasks.start_soon(mappings.run)
        await _become_ready(direct, monitor)


def _application(
    reviewer: Reviewer, bus: Bus, mappings: Mappings, images: Images
) -> web.Application:
    app = web.Application(client_max_size=MAX_BODY_BYTES + 1)
    app.router.add_post(FPGA_ROUTE, reviewer.handler("fpga", partial(admit_fpga, mappings)))
    app.router.add_post(SGX_ROUTE, reviewer.handler("sgx", admit_sgx))
    app.router.add_post(OBSERVER_ROUTE, reviewer.handler("observer", partial(observe_pod, bus)))
    for family in FAMILIES.values():
        default = reviewer.handler("plugin_defaults", partial(default_plugin, family, images))
        validate = reviewer.handler("plugin_checks", partial(validate_plugin, family, images))
        app.router.add_post(plugin_route("mutate", family), default)
        app.router.add_post(plugin_route("validate", family), validate)
    return app


async def _become_ready(direct: DirectReader, monitor: Monitor) -> None:
    """A replica can answer rightly once it can read mappings by itself. It never needs the bus."""
    obstacle: str | None = "reading mappings from the API server"
    monitor.ready_when(lambda: obstacle)
    backoff = Backoff(0.1, 2)
    while obstacle:
        try:
            await direct.read(NAMESPACE)
        except ApiError as error:
            if obstacle != str(error):
                log.warning("webhook.not_ready", reason=str(error))
            obstacle = str(error)
            await anyio.sleep(backoff.next())
        else:
            obstacle = None
    log.info("webhook.ready")
