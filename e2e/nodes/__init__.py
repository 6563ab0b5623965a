"""Berth as pods on real nodes. README.md says how the parts fit."""
