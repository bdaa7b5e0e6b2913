"""Pretrained speech recognisers, behind one interface."""
