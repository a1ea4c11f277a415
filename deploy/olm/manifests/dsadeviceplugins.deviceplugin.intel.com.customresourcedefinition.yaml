# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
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
