"""What every restorer is."""

from collections.abc import Callable
from typing import ClassVar, Self

from speechleak.audio.releases import Release
from speechleak.obfuscations.pipeline import Obfuscation

Restorer = Callable[[Release], Release]
"""Gives a release that is nearer to the clean speech. It never sees that speech or a key."""


class NamedRestorer:
    """A restorer that follows from the obfuscation alone. Users put it before an attacker as `NAME+`."""

    name: ClassVar[str]
    explanation: ClassVar[str]
    """For any reader, in words that follow "It first"."""
    cost: ClassVar[float] = 1
    """How many times as long an attack takes behind it."""

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self | str:
        """The restorer, or why there is none, in words that follow an attacker's name."""
        raise NotImplementedError

    def __call__(self, release: Release) -> Release:
        raise NotImplementedError

    @property
    def order_in_doubt(self) -> bool:
        """It may restore the right words in a wrong order."""
        return False

    def reads(self, release: Release) -> bool:
        raise NotImplementedError

    def over_limit(self, seconds: float) -> str | None:
        """Why so long a release cannot be restored, if so."""
        return None

    def remainder(self) -> Obfuscation | None:
        """What is left of the obfuscation where restoring works perfectly, if that is known."""
        return None
