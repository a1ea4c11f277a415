# A sample, written by `make deploy`. Copy it to change it.
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.0-nlb0-orchestrated
spec:
  mode: region
  interfaceId: ce48969398f05f33946d560708be108a
  afuId: d8424dc4a4a3c413f89e433683f9040b
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.0-nlb3-orchestrated
spec:
  mode: region
  interfaceId: ce48969398f05f33946d560708be108a
  afuId: f7df405cbd7acf7222f144b0b93acd18
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.1-nlb0-orchestrated
spec:
  mode: region
  interfaceId: "9926ab6d6c925a68aabca7d84c545738"
  afuId: d8424dc4a4a3c413f89e433683f9040b
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.1-nlb3-orchestrated
spec:
  mode: region
  interfaceId: "9926ab6d6c925a68aabca7d84c545738"
  afuId: f7df405cbd7acf7222f144b0b93acd18
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.2-nlb0-orchestrated
spec:
  mode: region
  interfaceId: "69528db6eb31577a8c3668f9faa081f6"
  afuId: d8424dc4a4a3c413f89e433683f9040b
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: arria10.dcp1.2-nlb3-orchestrated
spec:
  mode: region
  interfaceId: "69528db6eb31577a8c3668f9faa081f6"
  afuId: f7df405cbd7acf7222f144b0b93acd18
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: d5005-nlb0-orchestrated
spec:
  mode: region
  interfaceId: bfac4d851ee856fe8c95865ce1bbaa2d
  afuId: d8424dc4a4a3c413f89e433683f9040b
---
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: d5005-nlb3-orchestrated
spec:
  mode: region
  interfaceId: bfac4d851ee856fe8c95865ce1bbaa2d
  afuId: f7df405cbd7acf7222f144b0b93acd18
