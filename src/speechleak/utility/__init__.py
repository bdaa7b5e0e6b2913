"""What a release is still good for. Each measure trains a small informed model."""
