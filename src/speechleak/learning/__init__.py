"""What every trained model shares: sampling, augmentation, features, layers and the training loop."""
