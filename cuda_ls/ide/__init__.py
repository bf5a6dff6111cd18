"""What an editor shows beside findings, as plain values. Knows nothing of LSP."""
