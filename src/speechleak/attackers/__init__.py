"""Who tries to recover the words from a release."""
