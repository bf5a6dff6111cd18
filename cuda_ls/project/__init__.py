"""Configuration and build files, as plain settings for one source file. Knows nothing of C++."""
