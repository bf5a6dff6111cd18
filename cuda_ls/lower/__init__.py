"""From the tree to the IR, with a prelude that declares the libraries in CUDA C++."""
