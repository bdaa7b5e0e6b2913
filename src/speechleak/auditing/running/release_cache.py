"""What a slow obfuscation makes of a trial is cached, so that it runs once for all attackers."""

import hashlib
import time

from speechleak.audio.npz import read_npz, write_npz
from speechleak.audio.releases import Release
from speechleak.base import cache
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.base.storage import replacing
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.channel import Channel

_WORTH_KEEPING_S = 0.005  # Anything quicker is made again in less time than it takes to store.


def cached_release(channel: Channel, heard: Speech, seed: int) -> Release:
    obfuscation, rng = channel.obfuscation, rng_for(seed, "device")
    if not (channel.key and (obfuscation.costly or obfuscation.runs_code)):
        return obfuscation.release(heard, rng)
    content = hashlib.sha256(heard.samples.tobytes()).hexdigest()
    name = fingerprint(channel.key, seed, content, heard.boundaries, heard.name)
    # Under a lock, so that attackers meet one release even of a program that is not repeatable.
    with cache.entry("features", name[:2]) as folder:
        if (path := folder / f"{name}.npz").exists():
            return read_npz(path)
        start = time.perf_counter()
        release = obfuscation.release(heard, rng)
        if obfuscation.costly or time.perf_counter() - start > _WORTH_KEEPING_S:
            with replacing(path) as draft:
                write_npz(draft, iter([release]), str(obfuscation))
            return read_npz(path)  # So that the first attacker gets the same types as the others.
        return release
