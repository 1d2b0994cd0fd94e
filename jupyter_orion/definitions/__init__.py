"""Finds, parses and validates agent notebooks, and turns them into immutable `Definition` objects."""
