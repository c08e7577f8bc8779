"""The `dls_ik` command line: one module for each command."""
