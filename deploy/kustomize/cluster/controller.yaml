# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: accelplane-viewer
  namespace: inteldeviceplugins-system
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
  namespace: inteldeviceplugins-system
  labels:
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
        deviceplugin.intel.com/image: localhost/accelplane:0.1.0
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
        image: localhost/accelplane:0.1.0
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
        volumeMounts:
        - name: bus
          mountPath: /etc/accelplane/bus
          readOnly: true
      volumes:
      - name: bus
        secret:
          secretName: accelplane-bus-controller
          optional: true
