"""The agent loop, with its tools, prompts and budget."""
