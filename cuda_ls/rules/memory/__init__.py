"""Host and device memory."""
