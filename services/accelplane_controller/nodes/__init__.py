"""The nodes controller: labels and extended resources for the nodes that NFD does not label."""
