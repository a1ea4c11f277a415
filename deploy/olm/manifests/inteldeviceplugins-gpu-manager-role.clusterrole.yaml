# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inteldeviceplugins-gpu-manager-role
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - nodes/pods
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
