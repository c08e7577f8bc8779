"""Timed paths: their curve, how a new one takes over, and the clock that leads the tip along."""
