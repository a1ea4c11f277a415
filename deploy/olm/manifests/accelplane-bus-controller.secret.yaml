# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-bus-controller
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
