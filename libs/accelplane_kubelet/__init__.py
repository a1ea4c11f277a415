"""Talking to the kubelet: the device plugin server and the PodResources API."""
