# A sample, written by `make deploy`. Copy it to change it.
apiVersion: fpga.intel.com/v2
kind: FpgaRegion
metadata:
  name: arria10.dcp1.0
spec:
  interfaceId: ce48969398f05f33946d560708be108a
---
apiVersion: fpga.intel.com/v2
kind: FpgaRegion
metadata:
  name: arria10.dcp1.1
spec:
  interfaceId: "9926ab6d6c925a68aabca7d84c545738"
---
apiVersion: fpga.intel.com/v2
kind: FpgaRegion
metadata:
  name: arria10.dcp1.2
spec:
  interfaceId: "69528db6eb31577a8c3668f9faa081f6"
---
apiVersion: fpga.intel.com/v2
kind: FpgaRegion
metadata:
  name: d5005
spec:
  interfaceId: bfac4d851ee856fe8c95865ce1bbaa2d
