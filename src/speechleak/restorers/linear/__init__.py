"""Restorers that learn to undo a fixed offset or a fixed linear map. A `fit` gives None if it finds none."""
