"""The optional build with mypyc. docs/performance.md says how to use it."""
