# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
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
