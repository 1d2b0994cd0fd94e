"""What the built-in /notebook-reviewer and /paper-reviewer run in their kernels."""
