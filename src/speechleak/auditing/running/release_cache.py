"""What a slow device makes of a trial is cached, so that it runs once however many attackers listen."""

import hashlib
import time
from dataclasses import fields
from pathlib import Path

import numpy as np

from speechleak.audio.releases import Features, Release, Spectrogram, Waveform
from speechleak.base import cache
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.base.storage import replacing
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.channel import Channel

_WORTH_KEEPING_S = 0.005  # Anything quicker is made again in less time than it takes to store.
_KINDS: dict[str, type[Release]] = {kind.__name__: kind for kind in (Waveform, Spectrogram, Features)}


def cached_release(channel: Channel, heard: Speech, seed: int) -> Release:
    obfuscation, rng = channel.obfuscation, rng_for(seed, "device")
    if not (channel.key and (obfuscation.costly or obfuscation.runs_code)):
        return obfuscation.release(heard, rng)
    content = hashlib.sha256(heard.samples.tobytes()).hexdigest()
    name = fingerprint(channel.key, seed, content, heard.boundaries, heard.name)
    # Under a lock, so that attackers meet one release even if the device's differ from run to run.
    with cache.entry("features", name[:2]) as shelf:
        if (path := shelf / f"{name}.npz").exists():
            return _load(path)
        start = time.perf_counter()
        release = obfuscation.release(heard, rng)
        if obfuscation.costly or time.perf_counter() - start > _WORTH_KEEPING_S:
            _save(path, release)
        return release


def _save(path: Path, release: Release) -> None:
    kind = next(kind for kind in _KINDS.values() if isinstance(release, kind))
    parts = {field.name: getattr(release, field.name) for field in fields(kind)}
    with replacing(path) as draft:
        np.savez(draft, kind=kind.__name__, **parts)


def _load(path: Path) -> Release:
    with np.load(path, allow_pickle=False) as stored:
        parts = {name: value if value.ndim else value.item() for name, value in stored.items()}
    return _KINDS[parts.pop("kind")](**parts)
