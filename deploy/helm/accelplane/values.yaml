# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
# cluster: everything. node: only the agent. crds: only the CRDs.
profile: cluster
# The image of every service, whole: with its tag or its digest.
image: localhost/accelplane:0.1.0
# As [{name: NAME}]. The operator's pods get the first.
imagePullSecrets: []
# Where the pods run, whatever helm's --namespace says.
namespace: inteldeviceplugins-system
# Off if it exists. It must then allow privileged pods.
createNamespace: true
# Off if something else keeps the CRDs.
crds: true
# Add the rules for Node Feature Discovery, which you install.
nfdRules: false
# Let the pods that need the node use the privileged SCC.
openshift: false
agent:
  resources:
    requests:
      cpu: 40m
      memory: 48Mi
    limits:
      cpu: 500m
      memory: 96Mi
  nodeSelector:
    kubernetes.io/arch: amd64
  tolerations: []
  priorityClassName: system-node-critical
  # More variables. Every flag is ACCELPLANE_<FLAG>.
  env: []
  # Off for those who run every plugin through its resource.
  enabled: true
  # The agent's config, as {families: [gpu], gpu: {sharedDevNum: 10}}.
  config: {}
  # cluster: put the hook that programs FPGAs in /opt/intel/fpga-sw.
  fpgaHook: true
  # cluster: mount the kubelet's own pki/kubelet.crt, to trust it.
  kubeletCertificate: false
  # Of qat, dsa, iaa and dlb, those to set up. This changes the devices.
  provision: []
  # A ConfigMap of yours with qat.conf, dsa.conf or iaa.conf.
  provisioningConfig: ''
webhook:
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      cpu: 1000m
      memory: 128Mi
  nodeSelector:
    kubernetes.io/arch: amd64
  tolerations: []
  priorityClassName: system-cluster-critical
  # More variables. Every flag is ACCELPLANE_<FLAG>.
  env: []
  # How many pods.
  replicas: 2
  # Have cert-manager issue the certificate, in place of the webhook.
  certManager: false
controller:
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      cpu: 1000m
      memory: 256Mi
  nodeSelector:
    kubernetes.io/arch: amd64
  tolerations: []
  priorityClassName: system-cluster-critical
  # More variables. Every flag is ACCELPLANE_<FLAG>.
  env: []
  # How many pods.
  replicas: 1
  # Let it delete owned pods that failed by starting before the agent.
  bootRace: false
bus:
  resources:
    requests:
      cpu: 20m
      memory: 64Mi
    limits:
      cpu: 1000m
      memory: 192Mi
  nodeSelector:
    kubernetes.io/arch: amd64
  tolerations: []
  priorityClassName: system-cluster-critical
  # More variables. Every flag is ACCELPLANE_<FLAG>.
  env: []
  # Off for no bus at all.
  enabled: true
  # A NATS of yours in place of ours: nats://HOST:PORT or tls://HOST:PORT.
  url: ''
  # With url: your Secrets with ca.crt, tls.crt and tls.key.
  secrets:
    agent: ''
    webhook: ''
    controller: ''
