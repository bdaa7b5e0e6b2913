"""What every trained model shares: sampling, augmentation, features, layers and the training loop."""

import os

# PyTorch's threads spin while they wait for each other, which wastes most of the time once another program
# takes a core. The first name is Linux's, the second that of macOS and Windows. PyTorch reads them
# as it loads.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
os.environ.setdefault("KMP_BLOCKTIME", "1")
