"""`convnet`: a small network that is trained from scratch on the obfuscation."""
