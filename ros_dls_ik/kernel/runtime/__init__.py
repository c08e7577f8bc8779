"""Compiling, caching and memory layout. Nothing else imports Numba."""
