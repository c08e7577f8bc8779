"""What the launch files and `dls_ik demo` share: which executables run, with which parameters."""
