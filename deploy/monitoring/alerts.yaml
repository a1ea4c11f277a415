# Each alert has an entry in docs/runbook.md, and a case in tests/monitoring/alert_cases.yaml.
groups:
  - name: accelplane-devices
    rules:
      - alert: AccelplaneDeviceUnhealthy
        expr: sum by (node, resource) (accelplane_devices{health="unhealthy"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} device(s) of {{ $labels.resource }} on {{ $labels.node }} are unhealthy."
          runbook_url: docs/runbook.md#accelplanedeviceunhealthy

      - alert: AccelplaneDeviceFlapping
        expr: >-
          sum by (node, resource) (increase(accelplane_health_changes_total{health="unhealthy"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Devices of {{ $labels.resource }} on {{ $labels.node }} keep failing and recovering."
          runbook_url: docs/runbook.md#accelplanedeviceflapping

      - alert: AccelplaneDeviceNotOffered
        expr: sum by (node, family, code) (accelplane_devices_skipped{level="warning"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} does not offer {{ $value }} {{ $labels.family }} device(s): {{ $labels.code }}."
          runbook_url: docs/runbook.md#accelplanedevicenotoffered

      - alert: AccelplaneDevicesLost
        expr: >-
          sum by (node) (accelplane_devices offset 1h)
          > (sum by (node) (accelplane_devices) or 0 * sum by (node) (accelplane_family_state))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has fewer devices than an hour ago."
          runbook_url: docs/runbook.md#accelplanedeviceslost

      - alert: AccelplaneScanFailing
        expr: max by (node, family) (accelplane_family_state{state="failing"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.family }} scan on {{ $labels.node }} fails or hangs."
          runbook_url: docs/runbook.md#accelplanescanfailing

      - alert: AccelplaneNotRegistered
        expr: max by (node, family) (accelplane_family_state{state="waiting"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The kubelet on {{ $labels.node }} has not taken the {{ $labels.family }} devices."
          runbook_url: docs/runbook.md#accelplanenotregistered

      - alert: AccelplaneAllocationsRefused
        expr: >-
          sum by (node, resource) (increase(accelplane_allocations_total{outcome="refused"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Pods on {{ $labels.node }} were refused {{ $labels.resource }}."
          runbook_url: docs/runbook.md#accelplaneallocationsrefused

      - alert: AccelplaneConfigRefused
        expr: max by (node) (accelplane_config_refused) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.node }} has refused its config file."
          runbook_url: docs/runbook.md#accelplaneconfigrefused

  - name: accelplane-services
    rules:
      - alert: AccelplaneServiceDown
        expr: max by (node, pod) (up{job="accelplane"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} on {{ $labels.node }} does not answer."
          runbook_url: docs/runbook.md#accelplaneservicedown

      - alert: AccelplaneAdmissionFailing
        expr: sum by (hook) (increase(accelplane_admissions_total{outcome="failed"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.hook }} hook turns requests away because it cannot decide."
          runbook_url: docs/runbook.md#accelplaneadmissionfailing

      - alert: AccelplaneAdmissionSlow
        expr: >-
          histogram_quantile(0.99, sum by (hook, le) (rate(accelplane_admission_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.hook }} hook takes over a second for some requests."
          runbook_url: docs/runbook.md#accelplaneadmissionslow

      - alert: AccelplaneCertificateExpiring
        expr: >-
          min by (pod) (accelplane_serving_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The certificate that {{ $labels.pod }} serves expires within 7 days."
          runbook_url: docs/runbook.md#accelplanecertificateexpiring

      - alert: AccelplaneIssuedCertificateExpiring
        expr: min by (pod) (accelplane_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A certificate that {{ $labels.pod }} issues expires within 14 days."
          runbook_url: docs/runbook.md#accelplaneissuedcertificateexpiring

      - alert: AccelplaneMappingFeedStale
        expr: >-
          max by (pod) (accelplane_mapping_feed_fresh) == 0 and on (pod) accelplane_bus_connected == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} reads mappings from the API server for every FPGA pod."
          runbook_url: docs/runbook.md#accelplanemappingfeedstale

      - alert: AccelplaneInformerStale
        expr: max by (pod, kind) (accelplane_informer_age_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The copy of {{ $labels.kind }} objects in {{ $labels.pod }} is out of date."
          runbook_url: docs/runbook.md#accelplaneinformerstale

      - alert: AccelplaneNoLeader
        expr: max(accelplane_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No controller replica leads."
          runbook_url: docs/runbook.md#accelplanenoleader

      - alert: AccelplaneReconcileFailing
        expr: sum by (family) (increase(accelplane_reconciles_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The operator cannot apply a {{ $labels.family }} device plugin resource."
          runbook_url: docs/runbook.md#accelplanereconcilefailing

      - alert: AccelplaneDevicePluginNotReady
        expr: sum by (family) (accelplane_device_plugins{ready="false"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.family }} device plugin resource is not ready."
          runbook_url: docs/runbook.md#accelplanedevicepluginnotready

      - alert: AccelplaneBusDisconnected
        expr: count(accelplane_bus_connected == 0) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} service(s) cannot reach the bus."
          runbook_url: docs/runbook.md#accelplanebusdisconnected

      - alert: AccelplaneBusDropping
        expr: sum by (reason) (increase(accelplane_bus_dropped_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Bus messages are being lost: {{ $labels.reason }}."
          runbook_url: docs/runbook.md#accelplanebusdropping
