"""The cell tags that mean something in a definition."""

CHECK = "check"
DELEGATE = "delegate"
OUTPUTS = "outputs"
SKIP = "skip-execution"
