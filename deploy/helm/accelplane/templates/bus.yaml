{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: accelplane-bus
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
---
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-bus-ca
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-bus-agent
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-bus-webhook
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: accelplane-bus-controller
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: accelplane-bus
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: accelplane-bus
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: accelplane-bus
subjects:
  - kind: ServiceAccount
    name: accelplane-bus
    namespace: {{ .Values.namespace | toJson }}
---
apiVersion: v1
kind: Service
metadata:
  name: accelplane-bus
  namespace: {{ .Values.namespace | toJson }}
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: accelplane-bus
  namespace: {{ .Values.namespace | toJson }}
  labels:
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
      {{- if .Values.bus.priorityClassName }}
      priorityClassName: {{ .Values.bus.priorityClassName | toJson }}
      {{- end }}
      {{- if .Values.bus.nodeSelector }}
      nodeSelector: {{ .Values.bus.nodeSelector | toJson }}
      {{- end }}
      {{- if .Values.bus.tolerations }}
      tolerations: {{ .Values.bus.tolerations | toJson }}
      {{- end }}
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      {{- end }}
      containers:
        - name: bus
          image: {{ .Values.image | toJson }}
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
          resources: {{ .Values.bus.resources | toJson }}
          env:
            - name: ACCELPLANE_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
            {{- range .Values.bus.env }}
            - {{ toJson . }}
            {{- end }}
          volumeMounts:
          - name: work
            mountPath: /run/bus
      volumes:
      - name: work
        emptyDir:
          medium: Memory
          sizeLimit: 1Mi
{{- end }}
