"""Stored guesses, and the figures and verdicts that follow from them."""
