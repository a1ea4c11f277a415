# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: v2
name: accelplane
description: Intel accelerators (GPU, FPGA, QAT, SGX, DSA, IAA, DLB, NPU) for Kubernetes pods
version: "0.1.0"
appVersion: "0.1.0"
kubeVersion: '>=1.30.0-0'
