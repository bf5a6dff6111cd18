"""Completion, snippets and signature help."""
