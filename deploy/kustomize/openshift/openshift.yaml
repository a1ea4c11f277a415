# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-privileged
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:privileged
subjects:
- kind: ServiceAccount
  name: accelplane-agent
  namespace: inteldeviceplugins-system
- kind: ServiceAccount
  name: default
  namespace: inteldeviceplugins-system
- kind: ServiceAccount
  name: fpga-plugin-sa
  namespace: inteldeviceplugins-system
- kind: ServiceAccount
  name: gpu-manager-sa
  namespace: inteldeviceplugins-system
