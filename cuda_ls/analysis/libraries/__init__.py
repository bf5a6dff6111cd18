"""Questions about calls of libraries."""
