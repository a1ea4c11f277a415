# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-viewer
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - serviceaccounts/token
  resourceNames:
  - accelplane-viewer
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - services/proxy
  resourceNames:
  - accelplane-viewer:viewer
  verbs:
  - get
