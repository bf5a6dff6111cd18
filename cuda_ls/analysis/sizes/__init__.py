"""Byte counts, and the types and buffers that they are for."""
