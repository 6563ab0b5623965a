"""What the suites and the benchmarks start, play and watch. See ../README.md."""
