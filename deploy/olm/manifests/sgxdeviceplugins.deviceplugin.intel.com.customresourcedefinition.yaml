# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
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
