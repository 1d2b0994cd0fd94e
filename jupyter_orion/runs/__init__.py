"""Routing a message, and the life of its runs."""
