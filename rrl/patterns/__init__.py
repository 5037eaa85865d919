"""Patterns of the walks from a vertex: their language, their values, and a search for them."""
