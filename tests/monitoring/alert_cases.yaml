# For each alert: series in promtool's notation, a sample a minute, under which it fires with these
# labels at `at` (default 30m), and series under which it stays quiet.
AccelplaneDeviceUnhealthy:
  labels: {node: n1, resource: r}
  fires:
    accelplane_devices{node="n1",resource="r",health="unhealthy"}: 0x20 1x10
  quiet:
    accelplane_devices{node="n1",resource="r",health="unhealthy"}: 0x29 1
    accelplane_devices{node="n1",resource="r",health="healthy"}: 2x30
AccelplaneDeviceFlapping:
  labels: {node: n1, resource: r}
  fires:
    accelplane_health_changes_total{node="n1",resource="r",health="unhealthy"}: 0x10 1x5 2x5 3x10
  quiet:
    accelplane_health_changes_total{node="n1",resource="r",health="unhealthy"}: 7x10 8x10 9x10
AccelplaneDeviceNotOffered:
  labels: {node: n1, family: qat, code: no_vfs}
  fires:
    accelplane_devices_skipped{node="n1",family="qat",code="no_vfs",level="warning"}: 1x30
  quiet:
    accelplane_devices_skipped{node="n1",family="qat",code="pf_with_vfs",level="info"}: 1x30
    accelplane_devices_skipped{node="n1",family="qat",code="no_vfs",level="warning"}: _x25 1x5
AccelplaneDevicesLost:
  at: 90m
  labels: {node: n1}
  fires: # the last device has gone, and its series with it
    accelplane_devices{node="n1",resource="r"}: 1x70 stale
    accelplane_family_state{node="n1",state="idle"}: 1x90
  quiet: # a port was reprogrammed on n1, and n2 has left the cluster
    accelplane_devices{node="n1",resource="before"}: 1x70 stale
    accelplane_devices{node="n1",resource="after"}: _x71 1x20
    accelplane_family_state{node="n1",state="serving"}: 1x90
    accelplane_devices{node="n2",resource="r"}: 1x70 stale
AccelplaneScanFailing:
  labels: {node: n1, family: gpu}
  fires:
    accelplane_family_state{node="n1",family="gpu",state="failing"}: 0x20 1x10
  quiet:
    accelplane_family_state{node="n1",family="gpu",state="failing"}: 0x30
    accelplane_family_state{node="n1",family="gpu",state="serving"}: 1x30
AccelplaneNotRegistered:
  labels: {node: n1, family: gpu}
  fires:
    accelplane_family_state{node="n1",family="gpu",state="waiting"}: 0x20 1x10
  quiet: # a kubelet restarts
    accelplane_family_state{node="n1",family="gpu",state="waiting"}: 0x28 1x2
AccelplaneAllocationsRefused:
  labels: {node: n1, resource: r}
  fires:
    accelplane_allocations_total{node="n1",resource="r",outcome="refused"}: 0x25 1x5
  quiet:
    accelplane_allocations_total{node="n1",resource="r",outcome="refused"}: 0x5 1x25
    accelplane_allocations_total{node="n1",resource="r",outcome="granted"}: 0+1x30
AccelplaneConfigRefused:
  labels: {node: n1}
  fires:
    accelplane_config_refused{node="n1"}: 0x20 1x10
  quiet:
    accelplane_config_refused{node="n1"}: 1x20 0x10
AccelplaneServiceDown:
  labels: {node: n1, pod: p}
  fires:
    up{job="accelplane",node="n1",pod="p"}: 1x20 0x10
  quiet:
    up{job="accelplane",node="n1",pod="p"}: 1x28 0x2
    up{job="other",node="n1",pod="q"}: 0x30
AccelplaneAdmissionFailing:
  labels: {hook: fpga}
  fires:
    accelplane_admissions_total{hook="fpga",outcome="failed"}: 0x27 1x3
  quiet:
    accelplane_admissions_total{hook="fpga",outcome="failed"}: 0x30
    accelplane_admissions_total{hook="fpga",outcome="denied"}: 0+1x30
AccelplaneAdmissionSlow:
  labels: {hook: fpga}
  fires:
    accelplane_admission_seconds_bucket{hook="fpga",le="1.0"}: 0+90x30
    accelplane_admission_seconds_bucket{hook="fpga",le="2.5"}: 0+100x30
    accelplane_admission_seconds_bucket{hook="fpga",le="+Inf"}: 0+100x30
  quiet:
    accelplane_admission_seconds_bucket{hook="fpga",le="1.0"}: 0+999x30
    accelplane_admission_seconds_bucket{hook="fpga",le="2.5"}: 0+1000x30
    accelplane_admission_seconds_bucket{hook="fpga",le="+Inf"}: 0+1000x30
AccelplaneCertificateExpiring:
  labels: {pod: p}
  fires:
    accelplane_serving_certificate_expiry_timestamp_seconds{pod="p"}: 518400x30 # day 6
  quiet:
    accelplane_serving_certificate_expiry_timestamp_seconds{pod="p"}: 691200x30 # day 8
AccelplaneIssuedCertificateExpiring:
  labels: {pod: p}
  fires:
    accelplane_certificate_expiry_timestamp_seconds{pod="p"}: 1123200x30 # day 13
  quiet:
    accelplane_certificate_expiry_timestamp_seconds{pod="p"}: 1296000x30 # day 15
AccelplaneMappingFeedStale:
  labels: {pod: p}
  fires:
    accelplane_mapping_feed_fresh{pod="p"}: 0x30
    accelplane_bus_connected{pod="p"}: 1x30
  quiet: # p has lost the bus, which is another alert, and q has none
    accelplane_mapping_feed_fresh{pod="p"}: 0x30
    accelplane_bus_connected{pod="p"}: 0x30
    accelplane_mapping_feed_fresh{pod="q"}: 0x30
AccelplaneInformerStale:
  labels: {pod: p, kind: Pod}
  fires:
    accelplane_informer_age_seconds{pod="p",kind="Pod"}: 0+60x30
  quiet:
    accelplane_informer_age_seconds{pod="p",kind="Pod"}: 10x30
AccelplaneNoLeader:
  labels: {}
  fires:
    accelplane_leader{pod="p"}: 1x20 0x10
    accelplane_leader{pod="q"}: 0x30
  quiet:
    accelplane_leader{pod="p"}: 1x20 0x10
    accelplane_leader{pod="q"}: 0x21 1x9
AccelplaneReconcileFailing:
  labels: {family: gpu}
  fires:
    accelplane_reconciles_total{family="gpu",outcome="failed"}: 0+1x30
  quiet:
    accelplane_reconciles_total{family="gpu",outcome="failed"}: 0x21 1x9
    accelplane_reconciles_total{family="gpu",outcome="raced"}: 0+1x30
AccelplaneDevicePluginNotReady:
  labels: {family: gpu}
  fires:
    accelplane_device_plugins{family="gpu",ready="false"}: 1x30
  quiet:
    accelplane_device_plugins{family="gpu",ready="false"}: _x20 1x10
    accelplane_device_plugins{family="qat",ready="true"}: 1x30
AccelplaneBusDisconnected:
  labels: {}
  fires:
    accelplane_bus_connected{pod="p"}: 1x20 0x10
    accelplane_bus_connected{pod="q"}: 1x30
  quiet:
    accelplane_bus_connected{pod="p"}: 1x28 0x2
AccelplaneBusDropping:
  labels: {reason: queue_full}
  fires:
    accelplane_bus_dropped_total{reason="queue_full"}: 0+5x30
  quiet:
    accelplane_bus_dropped_total{reason="queue_full"}: 0x27 500x3
