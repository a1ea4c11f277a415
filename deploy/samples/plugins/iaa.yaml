# A sample, written by `make deploy`. Copy it to change it.
apiVersion: deviceplugin.intel.com/v1
kind: IaaDevicePlugin
metadata:
  name: iaa
spec: {}
