"""`cuda-ls kernels`: a project's kernels, as a table, as JSON or as a page."""
