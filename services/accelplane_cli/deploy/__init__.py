"""Writes `deploy/` from the objects of `accelplane_api.install`, a module for each form."""
