# accelplane sim up --cluster examples/clusters/all-families.yaml
nodes:
  - name: fpga-af
    devices:
      - family: fpga
        interfaceId: 69528db6eb31577a8c3668f9faa081f6
        afuId: d8424dc4a4a3c413f89e433683f9040b
        ports: 2

  - name: fpga-region
    devices:
      - {family: fpga, layout: opae}
    agent:
      fpga: {mode: region}

  - name: workstation
    labels: {example.com/room: lab}
    devices:
      - {family: gpu, driver: i915}
      - {family: gpu, driver: xe, deviceId: 0xe20b}
      - {family: npu}
    agent:
      gpu: {sharedDevNum: 4}

  - name: server
    devices:
      - {family: qat, vfs: 4}
      - {family: sgx}
      - {family: dsa, dedicated: 2, shared: 1}
      - {family: iaa, numaNode: 1}
      - {family: dlb}
