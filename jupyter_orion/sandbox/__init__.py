"""Confines a kernel and its children, on Linux. Start with `policy.py`."""
