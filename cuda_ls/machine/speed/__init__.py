"""Counts what a launch asks of the hardware: sectors, wavefronts, active lanes and arithmetic."""
