# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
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
      automountServiceAccountToken: false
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
        - name: ACCELPLANE_CONFIG_TEXT
          value: '{}'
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
