"""What the kernels stand on: compiling, vectors and threads. Nothing here knows about k-means."""
