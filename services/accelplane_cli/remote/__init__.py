"""What `status`, `tail` and `explain` share: the way to the cluster, and to the terminal."""
