"""`accelplane doctor`: why a node does or does not offer each of its accelerators."""
