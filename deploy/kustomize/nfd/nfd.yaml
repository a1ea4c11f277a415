# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: intel-dp-devices
  labels:
    app.kubernetes.io/name: accelplane
spec:
  rules:
  - name: intel.dlb
    labels:
      intel.feature.node.kubernetes.io/dlb: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0b40"
        device:
          op: In
          value:
          - "2710"
    - feature: kernel.loadedmodule
      matchExpressions:
        dlb2:
          op: Exists
  - name: intel.dsa
    labels:
      intel.feature.node.kubernetes.io/dsa: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0880"
        device:
          op: In
          value:
          - "0b25"
          - "11fb"
          - "1212"
    - feature: kernel.loadedmodule
      matchExpressions:
        idxd:
          op: Exists
  - name: intel.fpga-arria10
    labels:
      intel.feature.node.kubernetes.io/fpga-arria10: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "1200"
        device:
          op: In
          value:
          - "09c4"
    matchAny:
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          dfl_pci:
            op: Exists
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          intel_fpga_pci:
            op: Exists
  - name: intel.gpu
    labels:
      intel.feature.node.kubernetes.io/gpu: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0300"
          - "0380"
    matchAny:
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          i915:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          i915:
            op: Exists
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          xe:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          xe:
            op: Exists
  - name: intel.iaa
    labels:
      intel.feature.node.kubernetes.io/iaa: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0880"
        device:
          op: In
          value:
          - "0cfe"
          - "1216"
    - feature: kernel.loadedmodule
      matchExpressions:
        idxd:
          op: Exists
  - name: intel.npu
    labels:
      intel.feature.node.kubernetes.io/npu: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "1200"
        device:
          op: In
          value:
          - "7e4c"
          - "643e"
          - ad1d
          - "7d1d"
          - b03e
          - fd3e
          - d71d
    matchAny:
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          intel_vpu:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          intel_vpu:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          intel-vpu:
            op: Exists
  - name: intel.qat
    labels:
      intel.feature.node.kubernetes.io/qat: 'true'
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0b40"
        device:
          op: In
          value:
          - "37c8"
          - "4940"
          - "4942"
          - "4944"
          - "4946"
          - "4948"
    - feature: kernel.loadedmodule
      matchExpressions:
        intel_qat:
          op: Exists
    matchAny:
    - matchFeatures:
      - feature: kernel.loadedmodule
        matchExpressions:
          vfio_pci:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          vfio_pci:
            op: Exists
    - matchFeatures:
      - feature: kernel.enabledmodule
        matchExpressions:
          vfio-pci:
            op: Exists
  - name: intel.sgx
    labels:
      intel.feature.node.kubernetes.io/sgx: 'true'
    matchFeatures:
    - feature: cpu.cpuid
      matchExpressions:
        SGX:
          op: Exists
        SGXLC:
          op: Exists
    - feature: cpu.security
      matchExpressions:
        sgx.enabled:
          op: IsTrue
    - feature: kernel.config
      matchExpressions:
        X86_SGX:
          op: Exists
    extendedResources:
      sgx.intel.com/epc: '@cpu.security.sgx.epc'
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: intel-gpu-platform-labeling
  labels:
    app.kubernetes.io/name: accelplane
spec:
  rules:
  - name: intel.gpu.device-id
    labelsTemplate: |
      {{ range $gpu := .pci.device }}{{ $tally := "" }}
      {{- range $.pci.device }}
      {{- if and (eq .class $gpu.class) (eq .device $gpu.device) }}{{ $tally = print $tally "|" }}
      {{- end }}{{ end -}}
      gpu.intel.com/device-id.{{ .class }}-{{ .device }}.present=true
      gpu.intel.com/device-id.{{ .class }}-{{ .device }}.count={{ len $tally }}
      {{ end }}
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0300"
          - "0380"
  - name: intel.gpu.product.max_1100
    labels:
      gpu.intel.com/product: Max_1100
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "0bda"
    labelsTemplate: gpu.intel.com/device.count={{ len .pci.device }}
  - name: intel.gpu.product.max_1550
    labels:
      gpu.intel.com/product: Max_1550
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "0bd5"
    labelsTemplate: gpu.intel.com/device.count={{ len .pci.device }}
  - name: intel.gpu.product.flex_170
    labels:
      gpu.intel.com/product: Flex_170
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "56c0"
    labelsTemplate: gpu.intel.com/device.count={{ len .pci.device }}
  - name: intel.gpu.product.flex_140
    labels:
      gpu.intel.com/product: Flex_140
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "56c1"
    labelsTemplate: gpu.intel.com/device.count={{ len .pci.device }}
  - name: intel.gpu.family.max_series
    labels:
      gpu.intel.com/family: Max_Series
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "0bd0"
          - "0bd5"
          - "0bd6"
          - "0bd7"
          - "0bd9"
          - "0bda"
          - "0bdb"
  - name: intel.gpu.family.flex_series
    labels:
      gpu.intel.com/family: Flex_Series
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0380"
        device:
          op: In
          value:
          - "56c0"
          - "56c1"
  - name: intel.gpu.family.a_series
    labels:
      gpu.intel.com/family: A_Series
    matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor:
          op: In
          value:
          - "8086"
        class:
          op: In
          value:
          - "0300"
        device:
          op: In
          value:
          - "5690"
          - "5691"
          - "5692"
          - "5693"
          - "5694"
          - "5695"
          - "5696"
          - "5697"
          - "56a0"
          - "56a1"
          - "56a2"
          - "56a3"
          - "56a4"
          - "56a5"
          - "56a6"
          - "56b0"
          - "56b1"
          - "56b2"
          - "56b3"
          - "56ba"
          - "56bb"
          - "56bc"
          - "56bd"
  - name: intel.gpu.fractional-resources
    extendedResources:
      gpu.intel.com/millicores: '@local.label.gpu.intel.com/millicores'
      gpu.intel.com/memory.max: '@local.label.gpu.intel.com/memory.max'
      gpu.intel.com/tiles: '@local.label.gpu.intel.com/tiles'
    matchFeatures:
    - feature: local.label
      matchExpressions:
        gpu.intel.com/millicores:
          op: Exists
        gpu.intel.com/memory.max:
          op: Exists
        gpu.intel.com/tiles:
          op: Exists
