"""Measure how much sensitive speech an informed attacker still recovers after an obfuscation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from speechleak.api import attack as attack
    from speechleak.api import audit as audit
    from speechleak.api import merge_audits as merge_audits
    from speechleak.attackers.interface import Briefing as Briefing
    from speechleak.attackers.interface import Candidate as Candidate
    from speechleak.attackers.interface import Intercept as Intercept
    from speechleak.audio.files import read_release as read_release
    from speechleak.audio.releases import Features as Features
    from speechleak.audio.releases import Spectrogram as Spectrogram
    from speechleak.audio.releases import Waveform as Waveform
    from speechleak.auditing.results.audit import Audit as Audit
    from speechleak.auditing.results.store import read_audit as read_audit
    from speechleak.auditing.study import Study as Study
    from speechleak.base.errors import SpeechleakError as SpeechleakError
    from speechleak.corpora.trials import Speech as Speech
    from speechleak.metrics.transcripts import score as score
    from speechleak.obfuscations.protect import obfuscate as obfuscate
    from speechleak.restorers.unshred.reassembly import unshred as unshred

# Each name is imported on first use, so that the command starts at once.
_HOMES = {
    "api": ("attack", "audit", "merge_audits"),
    "attackers.interface": ("Briefing", "Candidate", "Intercept"),
    "restorers.unshred.reassembly": ("unshred",),
    "audio.files": ("read_release",),
    "audio.releases": ("Features", "Spectrogram", "Waveform"),
    "auditing.results.audit": ("Audit",),
    "auditing.results.store": ("read_audit",),
    "auditing.study": ("Study",),
    "base.errors": ("SpeechleakError",),
    "corpora.trials": ("Speech",),
    "metrics.transcripts": ("score",),
    "obfuscations.protect": ("obfuscate",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{home}"), name))
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
