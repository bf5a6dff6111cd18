"""Moved."""

from cuda_ls.ide.index.installed import InstalledHeaders

__all__ = ["InstalledHeaders"]
