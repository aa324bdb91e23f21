"""The parts of the benchmarks that time whole processes."""
