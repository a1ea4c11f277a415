{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (and (not (eq .Values.profile "crds")) (and .Values.createNamespace (not (eq .Values.namespace .Release.Namespace)))) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Values.namespace | toJson }}
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
