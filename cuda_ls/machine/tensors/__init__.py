"""PyTorch's tensors: their shapes, types, devices and storage."""
