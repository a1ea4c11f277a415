"""The device-events controller: Events on a Node and its pods when a device fails or recovers."""
