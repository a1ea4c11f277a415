"""Benchmarks and long fault runs. `make bench` runs them; docs/performance.md gives the method."""
