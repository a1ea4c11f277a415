# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inteldeviceplugins-fpga-plugin-role
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
