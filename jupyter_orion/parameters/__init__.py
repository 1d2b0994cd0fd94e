"""An agent's parameters: their types, their literals in each language, and which values are risky."""
