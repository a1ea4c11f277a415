"""What admission does to a pod, as pure functions from a pod to a JSON Patch."""
