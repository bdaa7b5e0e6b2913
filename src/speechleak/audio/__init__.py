"""Releases, audio files and spectra."""
