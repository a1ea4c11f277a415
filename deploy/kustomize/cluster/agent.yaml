# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: accelplane-agent
  namespace: inteldeviceplugins-system
  labels:
    app.kubernetes.io/name: accelplane
data:
  config.yaml: '{}'
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: accelplane-agent
  namespace: inteldeviceplugins-system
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
      serviceAccountName: accelplane-agent
      initContainers:
      - name: fpga-hook
        image: localhost/accelplane:0.1.0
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
      enableServiceLinks: false
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/arch: amd64
      containers:
      - name: agent
        image: localhost/accelplane:0.1.0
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
        - name: ACCELPLANE_CONFIG
          value: /etc/accelplane/agent/config.yaml
        - name: HOST_IP
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: status.hostIP
        - name: ACCELPLANE_BUS
          value: tls://accelplane-bus:4222
        - name: ACCELPLANE_BUS_CERT_DIR
          value: /etc/accelplane/bus
        resources:
          requests:
            cpu: 40m
            memory: 48Mi
          limits:
            cpu: 500m
            memory: 96Mi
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
        - name: config
          mountPath: /etc/accelplane/agent
          readOnly: true
        - name: bus
          mountPath: /etc/accelplane/bus
          readOnly: true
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
      - name: intel-fpga-sw
        hostPath:
          path: /opt/intel/fpga-sw
          type: DirectoryOrCreate
      - name: config
        configMap:
          name: accelplane-agent
      - name: bus
        secret:
          secretName: accelplane-bus-agent
          optional: true
