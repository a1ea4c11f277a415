# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: inteldeviceplugins-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
  annotations:
    helm.sh/resource-policy: keep
