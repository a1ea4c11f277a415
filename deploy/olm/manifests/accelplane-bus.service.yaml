# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: accelplane-bus
  labels:
    app.kubernetes.io/name: accelplane
spec:
  selector:
    app.kubernetes.io/name: accelplane
    app.kubernetes.io/component: bus
  ports:
  - name: nats
    port: 4222
    targetPort: nats
    protocol: TCP
