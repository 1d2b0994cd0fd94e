"""The adapter for OpenAI's API and the many servers that copy it."""
