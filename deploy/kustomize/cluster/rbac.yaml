# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-webhook
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: accelplane-webhook
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - fpga.intel.com
  resources:
  - acceleratorfunctions
  - fpgaregions
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: accelplane-webhook
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: accelplane-webhook
subjects:
- kind: ServiceAccount
  name: accelplane-webhook
  namespace: inteldeviceplugins-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-controller
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: accelplane-controller
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - fpga.intel.com
  resources:
  - acceleratorfunctions
  - fpgaregions
  verbs:
  - list
  - watch
- apiGroups:
  - deviceplugin.intel.com
  resources:
  - dlbdeviceplugins
  - dsadeviceplugins
  - fpgadeviceplugins
  - gpudeviceplugins
  - iaadeviceplugins
  - npudeviceplugins
  - qatdeviceplugins
  - sgxdeviceplugins
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - deviceplugin.intel.com
  resources:
  - dlbdeviceplugins/status
  - dsadeviceplugins/status
  - fpgadeviceplugins/status
  - gpudeviceplugins/status
  - iaadeviceplugins/status
  - npudeviceplugins/status
  - qatdeviceplugins/status
  - sgxdeviceplugins/status
  verbs:
  - patch
- apiGroups:
  - deviceplugin.intel.com
  resources:
  - dlbdeviceplugins/finalizers
  - dsadeviceplugins/finalizers
  - fpgadeviceplugins/finalizers
  - gpudeviceplugins/finalizers
  - iaadeviceplugins/finalizers
  - npudeviceplugins/finalizers
  - qatdeviceplugins/finalizers
  - sgxdeviceplugins/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - list
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - nodes/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  resourceNames:
  - fpga-plugin-rolebinding
  - gpu-manager-rolebinding
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  resourceNames:
  - inteldeviceplugins-fpga-plugin-role
  - inteldeviceplugins-gpu-manager-role
  verbs:
  - bind
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: accelplane-controller
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: accelplane-controller
subjects:
- kind: ServiceAccount
  name: accelplane-controller
  namespace: inteldeviceplugins-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-controller
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - serviceaccounts
  resourceNames:
  - fpga-plugin-sa
  - gpu-manager-sa
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - d1c7b6d5.intel.com
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-controller
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: accelplane-controller
subjects:
- kind: ServiceAccount
  name: accelplane-controller
  namespace: inteldeviceplugins-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-agent
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: accelplane-agent
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: accelplane-agent
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: accelplane-agent
subjects:
- kind: ServiceAccount
  name: accelplane-agent
  namespace: inteldeviceplugins-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-viewer
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-viewer
  namespace: inteldeviceplugins-system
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
---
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
---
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
