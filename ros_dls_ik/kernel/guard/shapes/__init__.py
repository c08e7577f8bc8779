"""Keeps shapes apart."""
