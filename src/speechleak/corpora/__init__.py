"""Recordings with speakers and transcripts, and the trials made of them."""
