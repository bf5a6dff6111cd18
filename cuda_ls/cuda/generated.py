"""Names that have a meaning in the C++ that cuda-ls writes itself."""

COMPUTED_ELSEWHERE = "__computed_elsewhere"
"""Never declared. It is a number that the program computes out of sight, so it is not free to choose."""
