# Apply fpga-mappings.yaml first.
apiVersion: v1
kind: Pod
metadata:
  name: af-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          fpga.intel.com/nlb0: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: region-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          fpga.intel.com/nlb3: 1
