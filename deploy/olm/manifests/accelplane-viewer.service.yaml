# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: accelplane-viewer
  labels:
    app.kubernetes.io/name: accelplane
spec:
  selector:
    app.kubernetes.io/name: accelplane
    app.kubernetes.io/component: controller
  ports:
  - name: viewer
    port: 8082
    targetPort: viewer
