"""The jobs that measure what each release is still good for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from speechleak.auditing.results.records import UtilityResult
from speechleak.base.seeds import rng_for
from speechleak.corpora.conditions import Sounds
from speechleak.corpora.splits import Split
from speechleak.corpora.trials import as_one_word
from speechleak.metrics.intervals import Estimate
from speechleak.obfuscations.channel import Channel

_CLIPS_FOR_BIT_RATE = 16


@dataclass(frozen=True)
class UtilityJob:
    channel: Channel
    measure: str
    data: str
    split: Split
    noise: Sounds | None
    seed: int
    keys: list[str]

    seconds = 15
    uses_all_cores = False

    @property
    def label(self) -> str:
        return f"{self.measure.replace('_', ' ')} under {self.channel.obfuscation}"

    @property
    def model(self) -> str:
        return self.keys[0]

    def run(self, keys: Sequence[str], device: str, progress: Callable[[float], None]) -> dict[str, Any]:
        found = self._measure()
        return {self.keys[0]: {"figure": [found.value, found.ci_low, found.ci_high]}}

    def _measure(self) -> Estimate:
        from speechleak.utility import activity, events, speakers  # They load PyTorch.

        if self.measure == "speech_activity":
            return activity.speech_activity(self.channel, self.split, self.noise, self.seed)
        if self.measure == "sound_events":
            return events.sound_events(self.channel, self.split.test, self.seed)
        if self.measure == "speaker_eer":
            return speakers.speaker_error(self.channel, self.split, self.seed)
        clips = self.split.test[:: max(1, len(self.split.test) // _CLIPS_FOR_BIT_RATE)]
        rates = [
            self.channel.obfuscation.release(as_one_word(clip.samples()), rng_for(self.seed)).bits_per_second
            for clip in clips
        ]
        return Estimate(sum(rates) / len(rates) / 1000, 0, 1)

    def result(self, outcomes: dict[str, Any]) -> UtilityResult:
        value, low, high = outcomes[self.keys[0]]["figure"]
        return UtilityResult(str(self.channel.obfuscation), self.measure, value, low, high, self.data)
