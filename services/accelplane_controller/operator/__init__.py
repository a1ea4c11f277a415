"""The operator: one reconciler for the eight kinds of device plugin resource."""
