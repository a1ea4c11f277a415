# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-webhook-ca
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-webhook-certificate
  namespace: inteldeviceplugins-system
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-webhook-certificate
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: accelplane-webhook-certificate
subjects:
- kind: ServiceAccount
  name: accelplane-webhook
  namespace: inteldeviceplugins-system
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
  namespace: inteldeviceplugins-system
---
apiVersion: v1
kind: Service
metadata:
  name: accelplane-webhook
  namespace: inteldeviceplugins-system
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
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
spec:
  replicas: 2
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
        deviceplugin.intel.com/image: localhost/accelplane:0.1.0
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
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/arch: amd64
      containers:
      - name: webhook
        image: localhost/accelplane:0.1.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        command:
        - accelplane
        - webhook
        args:
        - --cert-secret=accelplane-webhook-ca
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
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
          limits:
            cpu: 1000m
            memory: 128Mi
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
        - name: ACCELPLANE_BUS
          value: tls://accelplane-bus:4222
        - name: ACCELPLANE_BUS_CERT_DIR
          value: /etc/accelplane/bus
        volumeMounts:
        - name: certificate
          mountPath: /tmp/k8s-webhook-server/serving-certs
        - name: bus
          mountPath: /etc/accelplane/bus
          readOnly: true
      volumes:
      - name: certificate
        emptyDir:
          medium: Memory
          sizeLimit: 1Mi
      - name: bus
        secret:
          secretName: accelplane-bus-webhook
          optional: true
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: accelplane-webhook
  namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
      path: /mutate-deviceplugin-intel-com-v1-sgxdeviceplugin
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: accelplane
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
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
      namespace: inteldeviceplugins-system
      path: /observe--v1-pod
