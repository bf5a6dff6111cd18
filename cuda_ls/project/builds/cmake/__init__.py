"""CMake: an interpreter for as much of the language as decides how CUDA is compiled."""
