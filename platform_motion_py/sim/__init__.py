"""A simulated base, for the demo, the tests and the benchmarks."""
