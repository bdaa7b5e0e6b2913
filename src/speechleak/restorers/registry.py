"""Restorers by name."""

from speechleak.audio.releases import Release
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.resynthesis import Resynthesis
from speechleak.restorers.unshred.restorer import Unshred

RESTORERS: dict[str, type[NamedRestorer]] = {kind.name: kind for kind in (Unshred, Resynthesis)}


def restored(release: Release, obfuscation: Obfuscation) -> Release | None:
    """By the first restorer that suits the release; None if none does."""
    for kind in RESTORERS.values():
        restorer = kind.against(obfuscation)
        if (
            not isinstance(restorer, str)
            and restorer.reads(release)
            and not restorer.over_limit(release.seconds)
        ):
            return restorer(release)
    return None
