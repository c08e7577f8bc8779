"""`dls_servo`: commands and joint states in; joint commands, and what they achieve, out."""
