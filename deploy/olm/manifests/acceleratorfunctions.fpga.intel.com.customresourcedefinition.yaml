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
