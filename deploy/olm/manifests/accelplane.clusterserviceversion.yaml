# The digest is a placeholder. See docs/install.md.
# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: accelplane.v0.1.0
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "DlbDevicePlugin",
          "metadata": {
            "name": "dlb"
          },
          "spec": {}
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "DsaDevicePlugin",
          "metadata": {
            "name": "dsa"
          },
          "spec": {}
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "FpgaDevicePlugin",
          "metadata": {
            "name": "fpga"
          },
          "spec": {
            "mode": "region"
          }
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "GpuDevicePlugin",
          "metadata": {
            "name": "gpu"
          },
          "spec": {
            "sharedDevNum": 10
          }
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "IaaDevicePlugin",
          "metadata": {
            "name": "iaa"
          },
          "spec": {}
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "NpuDevicePlugin",
          "metadata": {
            "name": "npu"
          },
          "spec": {}
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "QatDevicePlugin",
          "metadata": {
            "name": "qat"
          },
          "spec": {}
        },
        {
          "apiVersion": "deviceplugin.intel.com/v1",
          "kind": "SgxDevicePlugin",
          "metadata": {
            "name": "sgx"
          },
          "spec": {}
        }
      ]
    containerImage: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
    operatorframework.io/suggested-namespace: inteldeviceplugins-system
    operatorframework.io/suggested-namespace-template: '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "inteldeviceplugins-system", "labels": {"pod-security.kubernetes.io/enforce": "privileged", "pod-security.kubernetes.io/audit": "privileged", "pod-security.kubernetes.io/warn": "privileged"}, "annotations": {"helm.sh/resource-policy": "keep"}}}'
spec:
  displayName: accelplane
  description: Intel accelerators (GPU, FPGA, QAT, SGX, DSA, IAA, DLB, NPU) for Kubernetes pods. Create a device plugin resource for each family.
  version: "0.1.0"
  maturity: alpha
  provider:
    name: accelplane
  minKubeVersion: "1.30.0"
  installModes:
  - type: OwnNamespace
    supported: false
  - type: SingleNamespace
    supported: false
  - type: MultiNamespace
    supported: false
  - type: AllNamespaces
    supported: true
  relatedImages:
  - name: accelplane
    image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
  customresourcedefinitions:
    owned:
    - name: acceleratorfunctions.fpga.intel.com
      kind: AcceleratorFunction
      version: v2
      displayName: AcceleratorFunction
      description: Lets this namespace's pods ask for a function on an FPGA, as fpga.intel.com/<name>.
    - name: fpgaregions.fpga.intel.com
      kind: FpgaRegion
      version: v2
      displayName: FpgaRegion
      description: Lets this namespace's pods ask for an FPGA to program themselves, as fpga.intel.com/<name>.
    - name: dlbdeviceplugins.deviceplugin.intel.com
      kind: DlbDevicePlugin
      version: v1
      displayName: DlbDevicePlugin
      description: Runs the DLB device plugin on the nodes it selects.
    - name: dsadeviceplugins.deviceplugin.intel.com
      kind: DsaDevicePlugin
      version: v1
      displayName: DsaDevicePlugin
      description: Runs the DSA device plugin on the nodes it selects.
    - name: fpgadeviceplugins.deviceplugin.intel.com
      kind: FpgaDevicePlugin
      version: v1
      displayName: FpgaDevicePlugin
      description: Runs the FPGA device plugin on the nodes it selects.
    - name: gpudeviceplugins.deviceplugin.intel.com
      kind: GpuDevicePlugin
      version: v1
      displayName: GpuDevicePlugin
      description: Runs the GPU device plugin on the nodes it selects.
    - name: iaadeviceplugins.deviceplugin.intel.com
      kind: IaaDevicePlugin
      version: v1
      displayName: IaaDevicePlugin
      description: Runs the IAA device plugin on the nodes it selects.
    - name: npudeviceplugins.deviceplugin.intel.com
      kind: NpuDevicePlugin
      version: v1
      displayName: NpuDevicePlugin
      description: Runs the NPU device plugin on the nodes it selects.
    - name: qatdeviceplugins.deviceplugin.intel.com
      kind: QatDevicePlugin
      version: v1
      displayName: QatDevicePlugin
      description: Runs the QAT device plugin on the nodes it selects.
    - name: sgxdeviceplugins.deviceplugin.intel.com
      kind: SgxDevicePlugin
      version: v1
      displayName: SgxDevicePlugin
      description: Runs the SGX device plugin on the nodes it selects.
  install:
    strategy: deployment
    spec:
      clusterPermissions:
      - serviceAccountName: accelplane-webhook
        rules:
        - apiGroups:
          - fpga.intel.com
          resources:
          - acceleratorfunctions
          - fpgaregions
          verbs:
          - list
      - serviceAccountName: accelplane-controller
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
      permissions:
      - serviceAccountName: accelplane-controller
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
      - serviceAccountName: accelplane-bus
        rules:
        - apiGroups:
          - ''
          resources:
          - secrets
          resourceNames:
          - accelplane-bus-ca
          - accelplane-bus-agent
          - accelplane-bus-webhook
          - accelplane-bus-controller
          verbs:
          - get
          - list
          - watch
          - patch
      deployments:
      - name: accelplane-bus
        label:
          app.kubernetes.io/name: accelplane
        spec:
          replicas: 1
          strategy:
            type: Recreate
          selector:
            matchLabels:
              app.kubernetes.io/name: accelplane
              app.kubernetes.io/component: bus
          template:
            metadata:
              labels:
                app.kubernetes.io/name: accelplane
                app.kubernetes.io/component: bus
            spec:
              serviceAccountName: accelplane-bus
              topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: accelplane
                    app.kubernetes.io/component: bus
              enableServiceLinks: false
              priorityClassName: system-cluster-critical
              nodeSelector:
                kubernetes.io/arch: amd64
              containers:
              - name: bus
                image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
                imagePullPolicy: IfNotPresent
                terminationMessagePolicy: FallbackToLogsOnError
                command:
                - accelplane
                - bus
                args:
                - --work-dir=/run/bus
                - --health-listen=:8080
                ports:
                - name: nats
                  containerPort: 4222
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
                resources:
                  requests:
                    cpu: 20m
                    memory: 64Mi
                  limits:
                    cpu: 1000m
                    memory: 192Mi
                env:
                - name: ACCELPLANE_NAMESPACE
                  valueFrom:
                    fieldRef:
                      apiVersion: v1
                      fieldPath: metadata.namespace
                volumeMounts:
                - name: work
                  mountPath: /run/bus
              volumes:
              - name: work
                emptyDir:
                  medium: Memory
                  sizeLimit: 1Mi
      - name: accelplane-controller
        label:
          app.kubernetes.io/name: accelplane
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: accelplane
              app.kubernetes.io/component: controller
          template:
            metadata:
              labels:
                app.kubernetes.io/name: accelplane
                app.kubernetes.io/component: controller
              annotations:
                deviceplugin.intel.com/image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
            spec:
              serviceAccountName: accelplane-controller
              topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: accelplane
                    app.kubernetes.io/component: controller
              enableServiceLinks: false
              priorityClassName: system-cluster-critical
              nodeSelector:
                kubernetes.io/arch: amd64
              containers:
              - name: controller
                image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
                imagePullPolicy: IfNotPresent
                terminationMessagePolicy: FallbackToLogsOnError
                command:
                - accelplane
                - controller
                args:
                - --leader-elect
                - --viewer-listen=:8082
                - --plugin-bus-secret=accelplane-bus-agent
                - --health-listen=:8080
                ports:
                - name: viewer
                  containerPort: 8082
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
                resources:
                  requests:
                    cpu: 50m
                    memory: 128Mi
                  limits:
                    cpu: 1000m
                    memory: 256Mi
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
                - name: ACCELPLANE_SHA
                  value: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
                volumeMounts:
                - name: bus
                  mountPath: /etc/accelplane/bus
                  readOnly: true
              volumes:
              - name: bus
                secret:
                  secretName: accelplane-bus-controller
                  optional: true
      - name: accelplane-webhook
        label:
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
                deviceplugin.intel.com/image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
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
                image: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
                imagePullPolicy: IfNotPresent
                terminationMessagePolicy: FallbackToLogsOnError
                command:
                - accelplane
                - webhook
                args:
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
                - name: ACCELPLANE_SHA
                  value: localhost/accelplane@sha256:0000000000000000000000000000000000000000000000000000000000000000
                volumeMounts:
                - name: bus
                  mountPath: /etc/accelplane/bus
                  readOnly: true
              volumes:
              - name: bus
                secret:
                  secretName: accelplane-bus-webhook
                  optional: true
  webhookdefinitions:
  - generateName: fpga.mutator.webhooks.intel.com
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /pods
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
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
  - generateName: sgx.mutator.webhooks.intel.com
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate--v1-pod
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
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
  - generateName: mdlbdeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-dlbdeviceplugin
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
  - generateName: mdsadeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-dsadeviceplugin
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
  - generateName: mfpgadeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-fpgadeviceplugin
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
  - generateName: mgpudeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-gpudeviceplugin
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
  - generateName: miaadeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-iaadeviceplugin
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
  - generateName: mnpudeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-npudeviceplugin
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
  - generateName: mqatdeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-qatdeviceplugin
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
  - generateName: msgxdeviceplugin.kb.io
    type: MutatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /mutate-deviceplugin-intel-com-v1-sgxdeviceplugin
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
  - generateName: vdlbdeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-dlbdeviceplugin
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
  - generateName: vdsadeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-dsadeviceplugin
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
  - generateName: vfpgadeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-fpgadeviceplugin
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
  - generateName: vgpudeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-gpudeviceplugin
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
  - generateName: viaadeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-iaadeviceplugin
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
  - generateName: vnpudeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-npudeviceplugin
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
  - generateName: vqatdeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-qatdeviceplugin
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
  - generateName: vsgxdeviceplugin.kb.io
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate-deviceplugin-intel-com-v1-sgxdeviceplugin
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
  - generateName: observer.webhooks.intel.com
    type: ValidatingAdmissionWebhook
    deploymentName: accelplane-webhook
    containerPort: 443
    targetPort: 9443
    webhookPath: /observe--v1-pod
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
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
