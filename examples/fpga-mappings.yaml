# Names that pods of this namespace may ask for, as fpga.intel.com/NAME.
# The ids are those of the simulator's cards.

# A function that a card already holds. Served by nodes in `af` mode.
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: nlb0
spec:
  mode: af
  interfaceId: 69528db6eb31577a8c3668f9faa081f6
  afuId: d8424dc4a4a3c413f89e433683f9040b
---
# A function that is programmed when the container starts. Served by nodes in `region` mode.
apiVersion: fpga.intel.com/v2
kind: AcceleratorFunction
metadata:
  name: nlb3
spec:
  mode: region
  interfaceId: 69528db6eb31577a8c3668f9faa081f6
  afuId: f7df405cbd7acf7222f144b0b93acd18
