# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- nfd.yaml
