"""Checks the numbers in a model's summary against what the run printed."""
