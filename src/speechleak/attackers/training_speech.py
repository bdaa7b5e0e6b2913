"""All the speech that an informed attacker learns the sensitive words from."""

import math
from collections import Counter
from collections.abc import Sequence

from speechleak.attackers.interface import Briefing
from speechleak.corpora.corpus import Utterance, hours_of
from speechleak.learning.voice_conversion import converted
from speechleak.metrics.languages import is_english
from speechleak.metrics.vocabulary import Vocabulary, Words

FEW_SPEAKERS = 40
_MOST_COPIES, _CONVERTED_HOURS, _MOST_HOURS = 8, 1.5, 10
_EQUAL_SHARE = 0.5
_SHARE_WITHOUT_A_WORD, _ENOUGH_TAKES = 0.9, 10
# How many real speakers the synthetic voices are worth. In any other language they have an English accent.
_WORTH_IN_ENGLISH, _WORTH_OTHERWISE = 5, 0.5


def real_speakers(utterances: Sequence[Utterance], vocabulary: Vocabulary) -> Counter[str]:
    """How many say each sensitive word."""
    said = {
        (word, u.speaker) for u in utterances if not u.synthetic for word in vocabulary.sensitive(u.words)
    }
    return Counter(word for word, _ in said)


def fewest_speakers(utterances: Sequence[Utterance], vocabulary: Vocabulary) -> int:
    """How many say the rarest word of a list. Without a list, how many there are."""
    if not vocabulary.words:
        return len({u.speaker for u in utterances if not u.synthetic})
    speakers = real_speakers(utterances, vocabulary)
    return min(speakers[word] for word in vocabulary.words)


def rare_words(utterances: Sequence[Utterance], vocabulary: Vocabulary) -> Words:
    """Those that under 40 real speakers say."""
    speakers = real_speakers(utterances, vocabulary)
    return tuple(word for word in vocabulary.words or () if speakers[word] < FEW_SPEAKERS)


def synthetic_share(briefing: Briefing) -> float:
    """Of the examples. It falls as more real speakers say the rarest word."""
    vocabulary = briefing.vocabulary
    worth = _WORTH_IN_ENGLISH if is_english(vocabulary.language) else _WORTH_OTHERWISE
    usual = min(_EQUAL_SHARE, worth / (worth + fewest_speakers(briefing.train, vocabulary)))
    # Real speech that hardly has some word would teach that real voices never say it.
    takes = Counter(word for u in briefing.train if not u.synthetic for word in u.words)
    rarest = min((takes[word] for word in vocabulary.words or ()), default=0)
    lacking = _SHARE_WITHOUT_A_WORD * (1 - rarest / _ENOUGH_TAKES) if takes else 0
    return bool(briefing.synthetic) * max(usual, lacking)


def mostly_synthetic(briefing: Briefing) -> bool:
    return synthetic_share(briefing) > _EQUAL_SHARE or all(u.synthetic for u in briefing.train)


def converted_voices(briefing: Briefing, words_drawn: float = math.inf) -> dict[str, list[Utterance]]:
    """Other voices for recordings of rare words or of few speakers, by the digest of each one's audio."""
    real = [utterance for utterance in briefing.train if not utterance.synthetic]
    if len({utterance.speaker for utterance in real}) >= FEW_SPEAKERS:
        rare = set(rare_words(real, briefing.vocabulary))
        real = [utterance for utterance in real if not rare.isdisjoint(utterance.words)]
    if briefing.channel.recorded_only or not real:
        return {}
    real = real[:: math.ceil(hours_of(real) / _MOST_HOURS)]
    # About half of the words that are drawn are converted ones, so short training needs few copies.
    needed = words_drawn / 2 / sum(len(utterance.words) for utterance in briefing.train)
    copies = max(1, int(min(_MOST_COPIES, _CONVERTED_HOURS / hours_of(real), needed)))
    voices = converted(real, copies)
    return {u.sound.digest: voices[copies * place : copies * (place + 1)] for place, u in enumerate(real)}
