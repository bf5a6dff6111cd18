"""Findings, fixes, the rule registry and suppressions. Knows no single rule."""
