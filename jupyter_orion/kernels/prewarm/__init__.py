"""Kernels that are started before a run needs them."""
