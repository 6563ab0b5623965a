"""Black-box tests on real control planes. See ../README.md."""
