# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-viewer
  labels:
    app.kubernetes.io/name: accelplane
automountServiceAccountToken: false
