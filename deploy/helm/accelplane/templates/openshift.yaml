{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (and (not (eq .Values.profile "crds")) .Values.openshift) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-privileged
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:privileged
subjects:
  - kind: ServiceAccount
    name: accelplane-agent
    namespace: {{ .Values.namespace | toJson }}
  - kind: ServiceAccount
    name: default
    namespace: {{ .Values.namespace | toJson }}
  - kind: ServiceAccount
    name: fpga-plugin-sa
    namespace: {{ .Values.namespace | toJson }}
  - kind: ServiceAccount
    name: gpu-manager-sa
    namespace: {{ .Values.namespace | toJson }}
{{- end }}
