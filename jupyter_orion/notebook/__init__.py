"""The run notebook: its cells, their outputs, and how it is saved."""
