"""Fingerprints, and random generators named after their purpose."""

import hashlib

import numpy as np


def fingerprint(*parts: object) -> str:
    """A stable digest of values whose `repr` shows all of their content."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def seed_for(*purpose: object) -> int:
    """A seed from which no other purpose's seed can be worked out."""
    return int(fingerprint(*purpose), 16)


def rng_for(*purpose: object) -> np.random.Generator:
    """A generator that depends on its purpose alone, so the order of work never changes a result."""
    return np.random.default_rng(seed_for(*purpose))
