# A sample, written by `make deploy`. Copy it to change it.
apiVersion: v1
kind: Pod
metadata:
  name: fpga-preprogrammed-sample
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: busybox:1
    command:
    - sh
    - -c
    - find /dev -type c; exec sleep 3600
    resources:
      limits:
        fpga.intel.com/arria10.dcp1.2-nlb0-preprogrammed: 1
