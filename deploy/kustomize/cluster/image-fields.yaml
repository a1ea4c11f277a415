# Written by `make deploy` from libs/accelplane_api/install. Do not edit.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/deviceplugin.intel.com\/image
