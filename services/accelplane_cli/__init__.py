"""The `accelplane` command."""
