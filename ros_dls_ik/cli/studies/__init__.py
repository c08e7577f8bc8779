"""The computations of `dls_ik study`, one module for each."""
