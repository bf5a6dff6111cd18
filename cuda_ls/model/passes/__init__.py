"""Questions about summaries, one concern a module."""
