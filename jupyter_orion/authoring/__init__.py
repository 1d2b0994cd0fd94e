"""Creating, changing and testing definitions."""
