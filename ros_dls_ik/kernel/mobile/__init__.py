"""A mobile base. Its three joints lead the chain, and to the arm's own stages they are locked, at zero."""
