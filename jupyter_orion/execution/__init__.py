"""Run notebooks, kernels and outputs."""
