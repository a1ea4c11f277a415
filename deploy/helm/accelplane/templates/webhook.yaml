{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (eq .Values.profile "cluster") }}
{{- if (not .Values.webhook.certManager) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-webhook-ca
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
{{- end }}
{{- if (not .Values.webhook.certManager) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-webhook-certificate
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  resourceNames:
  - accelplane-webhook-ca
  verbs:
  - get
  - list
  - watch
  - patch
{{- end }}
{{- if (not .Values.webhook.certManager) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-webhook-certificate
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: accelplane-webhook-certificate
subjects:
  - kind: ServiceAccount
    name: accelplane-webhook
    namespace: {{ .Values.namespace | toJson }}
{{- end }}
{{- if (not .Values.webhook.certManager) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: accelplane-webhook-certificate
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  resourceNames:
  - accelplane
  verbs:
  - list
  - watch
  - patch
{{- end }}
{{- if (not .Values.webhook.certManager) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: accelplane-webhook-certificate
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: accelplane-webhook-certificate
subjects:
  - kind: ServiceAccount
    name: accelplane-webhook
    namespace: {{ .Values.namespace | toJson }}
{{- end }}
{{- if .Values.webhook.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: accelplane-webhook-self-signed
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  selfSigned: {}
{{- end }}
{{- if .Values.webhook.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: accelplane-webhook-issuer
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  isCA: true
  commonName: accelplane-webhook-issuer
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  secretName: accelplane-webhook-issuer
  issuerRef:
    name: accelplane-webhook-self-signed
{{- end }}
{{- if .Values.webhook.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: accelplane-webhook-issuer
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  ca:
    secretName: accelplane-webhook-issuer
{{- end }}
{{- if .Values.webhook.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: accelplane-webhook-tls
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  dnsNames:
    - accelplane-webhook
    - {{ print "accelplane-webhook." .Values.namespace ".svc" | toJson }}
    - {{ print "accelplane-webhook." .Values.namespace ".svc.cluster.local" | toJson }}
  privateKey:
    algorithm: ECDSA
  secretName: accelplane-webhook-tls
  issuerRef:
    name: accelplane-webhook-issuer
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: accelplane-webhook
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  selector:
    app.kubernetes.io/name: accelplane
    app.kubernetes.io/component: webhook
  ports:
  - name: https
    port: 443
    targetPort: https
    protocol: TCP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: accelplane-webhook
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  replicas: {{ .Values.webhook.replicas | toJson }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: accelplane
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: accelplane
        app.kubernetes.io/component: webhook
      annotations:
        deviceplugin.intel.com/image: {{ .Values.image | toJson }}
    spec:
      serviceAccountName: accelplane-webhook
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: accelplane
            app.kubernetes.io/component: webhook
      enableServiceLinks: false
      {{- if .Values.webhook.priorityClassName }}
      priorityClassName: {{ .Values.webhook.priorityClassName | toJson }}
      {{- end }}
      {{- if .Values.webhook.nodeSelector }}
      nodeSelector: {{ .Values.webhook.nodeSelector | toJson }}
      {{- end }}
      {{- if .Values.webhook.tolerations }}
      tolerations: {{ .Values.webhook.tolerations | toJson }}
      {{- end }}
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      {{- end }}
      containers:
        - name: webhook
          image: {{ .Values.image | toJson }}
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          command:
          - accelplane
          - webhook
          args:
            {{- if (not .Values.webhook.certManager) }}
            - --cert-secret=accelplane-webhook-ca
            {{- end }}
            - --health-listen=:8080
          ports:
          - name: https
            containerPort: 9443
            protocol: TCP
          - name: health
            containerPort: 8080
            protocol: TCP
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          resources: {{ .Values.webhook.resources | toJson }}
          env:
            - name: ACCELPLANE_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
            - name: ACCELPLANE_PLUGIN_IMAGE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.annotations['deviceplugin.intel.com/image']
            {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
            - name: ACCELPLANE_BUS
              value: tls://accelplane-bus:4222
            {{- end }}
            {{- if (and .Values.bus.enabled .Values.bus.url) }}
            - name: ACCELPLANE_BUS
              value: {{ .Values.bus.url | toJson }}
            {{- end }}
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.webhook)) }}
            - name: ACCELPLANE_BUS_CERT_DIR
              value: /etc/accelplane/bus
            {{- end }}
            {{- range .Values.webhook.env }}
            - {{ toJson . }}
            {{- end }}
          volumeMounts:
            - name: certificate
              mountPath: /tmp/k8s-webhook-server/serving-certs
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.webhook)) }}
            - name: bus
              mountPath: /etc/accelplane/bus
              readOnly: true
            {{- end }}
      {{- if (or (or (or (not .Values.webhook.certManager) .Values.webhook.certManager) (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url))) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.webhook)) }}
      volumes:
        {{- if (not .Values.webhook.certManager) }}
        - name: certificate
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
        {{- end }}
        {{- if .Values.webhook.certManager }}
        - name: certificate
          secret:
            secretName: accelplane-webhook-tls
        {{- end }}
        {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
        - name: bus
          secret:
            secretName: accelplane-bus-webhook
            optional: true
        {{- end }}
        {{- if (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.webhook) }}
        - name: bus
          secret:
            secretName: {{ .Values.bus.secrets.webhook | toJson }}
            optional: true
        {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: accelplane-webhook
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: accelplane
      app.kubernetes.io/component: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: accelplane
  {{- if .Values.webhook.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ print .Values.namespace "/accelplane-webhook-tls" | toJson }}
  {{- end }}
  labels:
    app.kubernetes.io/name: accelplane
webhooks:
  - name: fpga.mutator.webhooks.intel.com
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
    matchConditions:
    - name: asks-for-our-resources
      expression: has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('fpga.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('fpga.intel.com/')))) || has(object.spec.initContainers) && object.spec.initContainers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('fpga.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('fpga.intel.com/'))))
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /pods
  - name: sgx.mutator.webhooks.intel.com
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
    matchConditions:
    - name: asks-for-our-resources
      expression: has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('sgx.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('sgx.intel.com/')))) || has(object.spec.initContainers) && object.spec.initContainers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('sgx.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('sgx.intel.com/'))))
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate--v1-pod
  - name: mdlbdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - dlbdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-dlbdeviceplugin
  - name: mdsadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - dsadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-dsadeviceplugin
  - name: mfpgadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - fpgadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-fpgadeviceplugin
  - name: mgpudeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - gpudeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-gpudeviceplugin
  - name: miaadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - iaadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-iaadeviceplugin
  - name: mnpudeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - npudeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-npudeviceplugin
  - name: mqatdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - qatdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-qatdeviceplugin
  - name: msgxdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - sgxdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /mutate-deviceplugin-intel-com-v1-sgxdeviceplugin
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: accelplane
  {{- if .Values.webhook.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ print .Values.namespace "/accelplane-webhook-tls" | toJson }}
  {{- end }}
  labels:
    app.kubernetes.io/name: accelplane
webhooks:
  - name: vdlbdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - dlbdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-dlbdeviceplugin
  - name: vdsadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - dsadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-dsadeviceplugin
  - name: vfpgadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - fpgadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-fpgadeviceplugin
  - name: vgpudeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - gpudeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-gpudeviceplugin
  - name: viaadeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - iaadeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-iaadeviceplugin
  - name: vnpudeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - npudeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-npudeviceplugin
  - name: vqatdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - qatdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-qatdeviceplugin
  - name: vsgxdeviceplugin.kb.io
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - deviceplugin.intel.com
      apiVersions:
      - v1
      resources:
      - sgxdeviceplugins
      operations:
      - CREATE
      - UPDATE
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /validate-deviceplugin-intel-com-v1-sgxdeviceplugin
  - name: observer.webhooks.intel.com
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
    matchConditions:
    - name: asks-for-our-resources
      expression: has(object.spec.containers) && object.spec.containers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('dlb.intel.com/') || k.startsWith('dsa.intel.com/') || k.startsWith('fpga.intel.com/') || k.startsWith('gpu.intel.com/') || k.startsWith('iaa.intel.com/') || k.startsWith('npu.intel.com/') || k.startsWith('qat.intel.com/') || k.startsWith('sgx.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('dlb.intel.com/') || k.startsWith('dsa.intel.com/') || k.startsWith('fpga.intel.com/') || k.startsWith('gpu.intel.com/') || k.startsWith('iaa.intel.com/') || k.startsWith('npu.intel.com/') || k.startsWith('qat.intel.com/') || k.startsWith('sgx.intel.com/')))) || has(object.spec.initContainers) && object.spec.initContainers.exists(c, has(c.resources) && (has(c.resources.limits) && c.resources.limits.exists(k, k.startsWith('dlb.intel.com/') || k.startsWith('dsa.intel.com/') || k.startsWith('fpga.intel.com/') || k.startsWith('gpu.intel.com/') || k.startsWith('iaa.intel.com/') || k.startsWith('npu.intel.com/') || k.startsWith('qat.intel.com/') || k.startsWith('sgx.intel.com/')) || has(c.resources.requests) && c.resources.requests.exists(k, k.startsWith('dlb.intel.com/') || k.startsWith('dsa.intel.com/') || k.startsWith('fpga.intel.com/') || k.startsWith('gpu.intel.com/') || k.startsWith('iaa.intel.com/') || k.startsWith('npu.intel.com/') || k.startsWith('qat.intel.com/') || k.startsWith('sgx.intel.com/'))))
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    clientConfig:
      service:
        name: accelplane-webhook
        namespace: {{ .Values.namespace | toJson }}
        path: /observe--v1-pod
{{- end }}
