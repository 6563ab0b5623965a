"""What a release is made of. See ../README.md."""
