# A sample, written by `make deploy`. Copy it to change it.
apiVersion: deviceplugin.intel.com/v1
kind: FpgaDevicePlugin
metadata:
  name: fpga
spec:
  mode: region
