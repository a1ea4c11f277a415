{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (eq .Values.profile "cluster") }}
{{- if .Values.controller.bootRace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: accelplane-boot-race
  labels:
    app.kubernetes.io/name: accelplane
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
  - delete
{{- end }}
{{- if .Values.controller.bootRace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: accelplane-boot-race
  labels:
    app.kubernetes.io/name: accelplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: accelplane-boot-race
subjects:
  - kind: ServiceAccount
    name: accelplane-controller
    namespace: {{ .Values.namespace | toJson }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: accelplane-viewer
  namespace: {{ .Values.namespace | toJson }}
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: accelplane-controller
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  replicas: {{ .Values.controller.replicas | toJson }}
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
        deviceplugin.intel.com/image: {{ .Values.image | toJson }}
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
      {{- if .Values.controller.priorityClassName }}
      priorityClassName: {{ .Values.controller.priorityClassName | toJson }}
      {{- end }}
      {{- if .Values.controller.nodeSelector }}
      nodeSelector: {{ .Values.controller.nodeSelector | toJson }}
      {{- end }}
      {{- if .Values.controller.tolerations }}
      tolerations: {{ .Values.controller.tolerations | toJson }}
      {{- end }}
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      {{- end }}
      containers:
        - name: controller
          image: {{ .Values.image | toJson }}
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          command:
          - accelplane
          - controller
          args:
            - --leader-elect
            - --viewer-listen=:8082
            {{- if .Values.controller.bootRace }}
            - --controllers=mappings,nodes,operator,viewer,device-events,boot-race
            {{- end }}
            {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
            - --plugin-bus-secret=accelplane-bus-agent
            {{- end }}
            {{- if (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.agent) }}
            - {{ print "--plugin-bus-secret=" .Values.bus.secrets.agent | toJson }}
            {{- end }}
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
          resources: {{ .Values.controller.resources | toJson }}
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
            {{- if .Values.imagePullSecrets }}
            - name: DEVICEPLUGIN_SECRET
              value: {{ (first .Values.imagePullSecrets).name | toJson }}
            {{- end }}
            {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
            - name: ACCELPLANE_BUS
              value: tls://accelplane-bus:4222
            {{- end }}
            {{- if (and .Values.bus.enabled .Values.bus.url) }}
            - name: ACCELPLANE_BUS
              value: {{ .Values.bus.url | toJson }}
            {{- end }}
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.controller)) }}
            - name: ACCELPLANE_BUS_CERT_DIR
              value: /etc/accelplane/bus
            {{- end }}
            {{- range .Values.controller.env }}
            - {{ toJson . }}
            {{- end }}
          {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.controller)) }}
          volumeMounts:
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.controller)) }}
            - name: bus
              mountPath: /etc/accelplane/bus
              readOnly: true
            {{- end }}
          {{- end }}
      {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.controller)) }}
      volumes:
        {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
        - name: bus
          secret:
            secretName: accelplane-bus-controller
            optional: true
        {{- end }}
        {{- if (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.controller) }}
        - name: bus
          secret:
            secretName: {{ .Values.bus.secrets.controller | toJson }}
            optional: true
        {{- end }}
      {{- end }}
{{- end }}
