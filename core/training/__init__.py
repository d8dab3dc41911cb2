"""Runs and sweeps, and the workspace that keeps them."""
