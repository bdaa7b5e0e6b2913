"""`convnet`: a small pretrained network that is adapted to the obfuscation."""
