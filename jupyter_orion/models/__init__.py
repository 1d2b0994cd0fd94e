"""A small protocol for language models, and its adapters."""
