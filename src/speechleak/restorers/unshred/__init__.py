"""Putting shredded blocks back in order, from the release alone."""
