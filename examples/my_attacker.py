"""An attacker of your own: the word whose average spectrum is nearest.

speechleak audit --attacker my_attacker:NearestSpectrum --modality recorded --obfuscation shred:100
"""

import numpy as np

from speechleak import Speech


def spectrum(release):
    frames = release.samples[: len(release.samples) // 64 * 64].reshape(-1, 64)
    levels = np.log(np.abs(np.fft.rfft(frames * np.hanning(64))).mean(axis=0) + 1e-9)
    return levels - levels.mean()


class NearestSpectrum:
    knowledge = "informed"

    def __init__(self, briefing):
        rng = np.random.default_rng(briefing.seed)
        seen = {}
        for utterance in briefing.train:
            release = briefing.channel.release(Speech(utterance.samples(), name=utterance.name), rng)
            seen.setdefault(" ".join(utterance.words), []).append(spectrum(release))
        self.means = {text: np.mean(spectra, axis=0) for text, spectra in seen.items()}

    def guess(self, intercepts):
        for intercept in intercepts:
            heard = spectrum(intercept.release)
            yield sorted(self.means, key=lambda text: np.linalg.norm(self.means[text] - heard))
