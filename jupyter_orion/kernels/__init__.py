"""Starting kernels, running cells on them, and ending them."""
