"""Semantic analysis: what names, types and constants mean in C++. `resolver.Resolver` is the way in."""
