"""Checks the RAW job from outside: through the command, and through other programs."""
