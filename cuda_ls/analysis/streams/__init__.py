"""Which stream and which device work goes to."""
