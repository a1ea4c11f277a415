# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acceleratorfunctions.fpga.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: fpga.intel.com
  scope: Namespaced
  names:
    kind: AcceleratorFunction
    listKind: AcceleratorFunctionList
    plural: acceleratorfunctions
    singular: acceleratorfunction
    shortNames:
    - af
  versions:
  - name: v2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Lets this namespace's pods ask for a function on an FPGA, as fpga.intel.com/<name>.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - afuId
            - interfaceId
            - mode
            properties:
              afuId:
                type: string
                pattern: ^[0-9a-f]{8,40}$
                description: The function's id, in lower-case hex with no dashes.
              interfaceId:
                type: string
                pattern: ^[0-9a-f]{8,32}$
                description: The card's interface id, in lower-case hex with no dashes.
              mode:
                type: string
                enum:
                - af
                - region
                description: 'af: a port holds the function already. region: a port is programmed as the container starts.'
          status:
            type: object
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fpgaregions.fpga.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: fpga.intel.com
  scope: Namespaced
  names:
    kind: FpgaRegion
    listKind: FpgaRegionList
    plural: fpgaregions
    singular: fpgaregion
    shortNames:
    - fpga
  versions:
  - name: v2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Lets this namespace's pods ask for an FPGA to program themselves, as fpga.intel.com/<name>.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - interfaceId
            properties:
              interfaceId:
                type: string
                pattern: ^[0-9a-f]{8,32}$
                description: The card's interface id, in lower-case hex with no dashes.
          status:
            type: object
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dlbdeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: DlbDevicePlugin
    listKind: DlbDevicePluginList
    plural: dlbdeviceplugins
    singular: dlbdeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the DLB device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dsadeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: DsaDevicePlugin
    listKind: DsaDevicePluginList
    plural: dsadeviceplugins
    singular: dsadeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the DSA device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              provisioningConfig:
                type: string
                description: A ConfigMap for the init container, in the plugins' namespace.
              driver:
                type: string
                enum:
                - idxd
                - vfio-pci
                description: idxd offers work queues; vfio-pci offers whole devices.
                default: idxd
              sharedDevNum:
                type: integer
                minimum: 1
                description: 'How many containers may share a device. Default: 1.'
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fpgadeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: FpgaDevicePlugin
    listKind: FpgaDevicePluginList
    plural: fpgadeviceplugins
    singular: fpgadeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the FPGA device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              mode:
                type: string
                enum:
                - af
                - region
                - regiondevel
                description: Offer programmed functions (af, the default), or regions to program.
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpudeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: GpuDevicePlugin
    listKind: GpuDevicePluginList
    plural: gpudeviceplugins
    singular: gpudeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the GPU device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              enableMonitoring:
                type: boolean
                description: Offer a resource that gives one container every GPU.
              monitoringMode:
                type: string
                enum:
                - single
                - split
                description: One monitoring resource per driver, or just one.
              sharedDevNum:
                type: integer
                minimum: 1
                description: 'How many containers may share a device. Default: 1.'
              resourceManager:
                type: boolean
                description: Manage fractional GPUs. Intel's images have this only before 0.34.
              preferredAllocationPolicy:
                type: string
                enum:
                - balanced
                - none
                - packed
                description: How shares are spread over the GPUs.
              allowIDs:
                type: string
                description: Offer only these PCI ids, as in 0x56c0,0x56c1.
              denyIDs:
                type: string
                description: Do not offer these PCI ids.
              bypathMode:
                type: string
                enum:
                - all
                - none
                - single
                description: 'Which links of /dev/dri/by-path a container gets. Default: single.'
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iaadeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: IaaDevicePlugin
    listKind: IaaDevicePluginList
    plural: iaadeviceplugins
    singular: iaadeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the IAA device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              provisioningConfig:
                type: string
                description: A ConfigMap for the init container, in the plugins' namespace.
              sharedDevNum:
                type: integer
                minimum: 1
                description: 'How many containers may share a device. Default: 1.'
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: npudeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: NpuDevicePlugin
    listKind: NpuDevicePluginList
    plural: npudeviceplugins
    singular: npudeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the NPU device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              sharedDevNum:
                type: integer
                minimum: 1
                description: 'How many containers may share a device. Default: 1.'
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: qatdeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: QatDevicePlugin
    listKind: QatDevicePluginList
    plural: qatdeviceplugins
    singular: qatdeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the QAT device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              provisioningConfig:
                type: string
                description: A ConfigMap for the init container, in the plugins' namespace.
              dpdkDriver:
                type: string
                enum:
                - igb_uio
                - vfio-pci
                description: 'The virtual functions'' driver. Default: vfio-pci.'
              kernelVfDrivers:
                type: array
                items:
                  type: string
                  enum:
                  - 420xxvf
                  - 4xxxvf
                  - 6xxxvf
                  - c3xxxvf
                  - c4xxxvf
                  - c6xxvf
                  - d15xxvf
                  - dh895xccvf
                description: 'The generations to offer. Default: c6xxvf and 4xxxvf.'
              maxNumDevices:
                type: integer
                minimum: 1
                description: 'The most virtual functions offered. Default: 32.'
              preferredAllocationPolicy:
                type: string
                enum:
                - balanced
                - packed
                description: How allocations are spread over the cards.
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sgxdeviceplugins.deviceplugin.intel.com
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: deviceplugin.intel.com
  scope: Cluster
  names:
    kind: SgxDevicePlugin
    listKind: SgxDevicePluginList
    plural: sgxdeviceplugins
    singular: sgxdeviceplugin
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Runs the SGX device plugin on the nodes it selects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: 'The plugin''s image: accelplane''s, or Intel''s. Empty means accelplane''s.'
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
                description: 'The labels of the nodes to run on. Default: every amd64 node.'
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                description: Taints that the pods tolerate.
              logLevel:
                type: integer
                minimum: 0
                description: How much Intel's plugin logs.
              resources:
                type: object
                properties:
                  requests:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                  limits:
                    type: object
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                description: The plugin's requests and limits. What is not given keeps its default.
              initImage:
                type: string
                description: 'The image that prepares the node first: accelplane''s, or Intel''s.'
              enclaveLimit:
                type: integer
                minimum: 1
                description: 'How many containers may run enclaves. Default: 1.'
              provisionLimit:
                type: integer
                minimum: 1
                description: 'How many containers may use the provisioning key. Default: 1.'
              dcapInfraResources:
                type: boolean
                description: Deprecated. Also offer the qe and registration resources.
          status:
            type: object
            properties:
              controlledDaemonSet:
                type: object
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                  resourceVersion:
                    type: string
                  fieldPath:
                    type: string
                description: The plugin's DaemonSet.
              desiredNumberScheduled:
                type: integer
                format: int32
                description: How many nodes should run the plugin.
              numberReady:
                type: integer
                format: int32
                description: How many nodes have a ready plugin.
              nodeNames:
                type: array
                items:
                  type: string
                description: The nodes that have a plugin pod.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
                  required:
                  - type
                  - status
                description: Ready and Degraded, each with its cause.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            required:
            - desiredNumberScheduled
            - numberReady
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .status.desiredNumberScheduled
    - name: Ready
      type: integer
      jsonPath: .status.numberReady
    - name: Node Selector
      type: string
      jsonPath: .spec.nodeSelector
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
