# A pod for each family but FPGA, for the cluster of clusters/all-families.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: gpu-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          gpu.intel.com/i915: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: qat-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          qat.intel.com/cy: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: sgx-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          sgx.intel.com/epc: 1Mi
---
apiVersion: v1
kind: Pod
metadata:
  name: dsa-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          dsa.intel.com/wq-user-dedicated: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: iaa-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          iaa.intel.com/wq-user-shared: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: dlb-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          dlb.intel.com/pf: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: npu-pod
spec:
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          npu.intel.com/accel: 1
