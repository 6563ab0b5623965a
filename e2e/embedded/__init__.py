"""The real programs without Kubernetes. See ../README.md."""
