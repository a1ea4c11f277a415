"""`accelplane explain`: how a pod's resources translate, why it does not run, and what to do."""
