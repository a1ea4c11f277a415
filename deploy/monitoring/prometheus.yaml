# Merge this into your Prometheus's config. The rules and the dashboard need the job's name and the
# labels `node` and `pod`. Prometheus needs the right to list and watch pods in the namespace.
rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: accelplane
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [inteldeviceplugins-system]
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: health;Running
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: node
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
