# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: accelplane-webhook
  labels:
    app.kubernetes.io/name: accelplane
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: accelplane
      app.kubernetes.io/component: webhook
