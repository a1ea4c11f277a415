{{- /* Written by `make deploy` from libs/accelplane_api/install. Do not edit. */}}
{{- if (and (not (eq .Values.profile "crds")) .Values.agent.enabled) }}
{{- if (eq .Values.profile "cluster") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: accelplane-agent
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
data:
  config.yaml: {{ toJson .Values.agent.config | toJson }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: accelplane-agent
  namespace: {{ .Values.namespace | toJson }}
  labels:
    app.kubernetes.io/name: accelplane
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: accelplane
      app.kubernetes.io/component: agent
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: accelplane
        app.kubernetes.io/component: agent
    spec:
      {{- if (eq .Values.profile "cluster") }}
      serviceAccountName: accelplane-agent
      {{- end }}
      {{- if (not (eq .Values.profile "cluster")) }}
      automountServiceAccountToken: false
      {{- end }}
      {{- if (or (and (eq .Values.profile "cluster") .Values.agent.fpgaHook) .Values.agent.provision) }}
      initContainers:
        {{- if (and (eq .Values.profile "cluster") .Values.agent.fpgaHook) }}
        - name: fpga-hook
          image: {{ .Values.image | toJson }}
          imagePullPolicy: IfNotPresent
          command:
          - accelplane
          - provision
          - --ignore-failures
          - fpga
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              cpu: 40m
              memory: 15Mi
            limits:
              cpu: 500m
              memory: 128Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            seccompProfile:
              type: RuntimeDefault
            seLinuxOptions:
              type: container_device_plugin_init_t
            runAsUser: 0
          volumeMounts:
          - name: intel-fpga-sw
            mountPath: /opt/intel/fpga-sw
        {{- end }}
        {{- if .Values.agent.provision }}
        - name: provision
          image: {{ .Values.image | toJson }}
          imagePullPolicy: IfNotPresent
          command:
          - accelplane
          - provision
          - --ignore-failures
          - --work-dir=/provision
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: spec.nodeName
            {{- range .Values.agent.env }}
            - {{ toJson . }}
            {{- end }}
          resources:
            requests:
              cpu: 40m
              memory: 15Mi
            limits:
              cpu: 500m
              memory: 128Mi
          securityContext:
            readOnlyRootFilesystem: true
            privileged: true
            seLinuxOptions:
              type: container_device_plugin_init_t
            runAsUser: 0
          volumeMounts:
            - name: host-sys
              mountPath: /sys
            - name: scratch
              mountPath: /provision/scratch
            {{- if (and .Values.agent.provision .Values.agent.provisioningConfig) }}
            - name: provisioning
              mountPath: /provision/conf
              readOnly: true
            {{- end }}
          args:
            {{- range .Values.agent.provision }}
            - {{ toJson . }}
            {{- end }}
        {{- end }}
      {{- end }}
      enableServiceLinks: false
      {{- if .Values.agent.priorityClassName }}
      priorityClassName: {{ .Values.agent.priorityClassName | toJson }}
      {{- end }}
      {{- if .Values.agent.nodeSelector }}
      nodeSelector: {{ .Values.agent.nodeSelector | toJson }}
      {{- end }}
      {{- if .Values.agent.tolerations }}
      tolerations: {{ .Values.agent.tolerations | toJson }}
      {{- end }}
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      {{- end }}
      containers:
        - name: agent
          image: {{ .Values.image | toJson }}
          imagePullPolicy: IfNotPresent
          ports:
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
          command:
          - accelplane
          - agent
          terminationMessagePolicy: FallbackToLogsOnError
          args:
          - --host-root=/host
          - --health-listen=:8080
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: spec.nodeName
            {{- if (eq .Values.profile "cluster") }}
            - name: ACCELPLANE_CONFIG
              value: /etc/accelplane/agent/config.yaml
            {{- end }}
            {{- if (not (eq .Values.profile "cluster")) }}
            - name: ACCELPLANE_CONFIG_TEXT
              value: {{ toJson .Values.agent.config | replace "$" "$$" | toJson }}
            {{- end }}
            {{- if (eq .Values.profile "cluster") }}
            - name: HOST_IP
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: status.hostIP
            {{- end }}
            {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
            - name: ACCELPLANE_BUS
              value: tls://accelplane-bus:4222
            {{- end }}
            {{- if (and .Values.bus.enabled .Values.bus.url) }}
            - name: ACCELPLANE_BUS
              value: {{ .Values.bus.url | toJson }}
            {{- end }}
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.agent)) }}
            - name: ACCELPLANE_BUS_CERT_DIR
              value: /etc/accelplane/bus
            {{- end }}
            {{- range .Values.agent.env }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ .Values.agent.resources | toJson }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            seccompProfile:
              type: RuntimeDefault
            seLinuxOptions:
              type: container_device_plugin_t
            runAsUser: 0
          volumeMounts:
            - name: host-sys
              mountPath: /host/sys
              readOnly: true
            - name: host-dev
              mountPath: /host/dev
              readOnly: true
            - name: kubeletsockets
              mountPath: /var/lib/kubelet/device-plugins
            - name: podresources
              mountPath: /var/lib/kubelet/pod-resources
              readOnly: true
            - name: cdipath
              mountPath: /var/run/cdi
            {{- if (eq .Values.profile "cluster") }}
            - name: config
              mountPath: /etc/accelplane/agent
              readOnly: true
            {{- end }}
            {{- if (and (eq .Values.profile "cluster") .Values.agent.kubeletCertificate) }}
            - name: kubeletcrt
              mountPath: /var/lib/kubelet/pki/kubelet.crt
              readOnly: true
            {{- end }}
            {{- if (or (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.agent)) }}
            - name: bus
              mountPath: /etc/accelplane/bus
              readOnly: true
            {{- end }}
      volumes:
        - name: host-sys
          hostPath:
            path: /sys
        - name: host-dev
          hostPath:
            path: /dev
        - name: kubeletsockets
          hostPath:
            path: /var/lib/kubelet/device-plugins
        - name: podresources
          hostPath:
            path: /var/lib/kubelet/pod-resources
            type: Directory
        - name: cdipath
          hostPath:
            path: /var/run/cdi
            type: DirectoryOrCreate
        {{- if (and (eq .Values.profile "cluster") .Values.agent.fpgaHook) }}
        - name: intel-fpga-sw
          hostPath:
            path: /opt/intel/fpga-sw
            type: DirectoryOrCreate
        {{- end }}
        {{- if .Values.agent.provision }}
        - name: scratch
          emptyDir: {}
        {{- end }}
        {{- if (and .Values.agent.provision .Values.agent.provisioningConfig) }}
        - name: provisioning
          configMap:
            name: {{ .Values.agent.provisioningConfig | toJson }}
        {{- end }}
        {{- if (eq .Values.profile "cluster") }}
        - name: config
          configMap:
            name: accelplane-agent
        {{- end }}
        {{- if (and (eq .Values.profile "cluster") .Values.agent.kubeletCertificate) }}
        - name: kubeletcrt
          hostPath:
            path: /var/lib/kubelet/pki/kubelet.crt
            type: FileOrCreate
        {{- end }}
        {{- if (and (and (eq .Values.profile "cluster") .Values.bus.enabled) (not .Values.bus.url)) }}
        - name: bus
          secret:
            secretName: accelplane-bus-agent
            optional: true
        {{- end }}
        {{- if (and (and .Values.bus.enabled .Values.bus.url) .Values.bus.secrets.agent) }}
        - name: bus
          secret:
            secretName: {{ .Values.bus.secrets.agent | toJson }}
            optional: true
        {{- end }}
{{- end }}
