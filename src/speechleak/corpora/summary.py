"""A corpus in a few lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from speechleak.base.errors import SpeechleakError, listing
from speechleak.corpora.corpus import SYNTHETIC_NOTE, Corpus, Utterance, hours_of
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import own_roles, splits
from speechleak.corpora.survey import survey

_MOST_WORDS = 40


def summarise(source: str, words: Sequence[str] | None, seed: int, language: str) -> Iterator[str]:
    whole = open_corpus(source, language, words)
    vocabulary = whole.vocabulary(words)
    corpus, problems = survey(whole.saying(vocabulary))
    said = Counter(word for spelled in whole.spelled(vocabulary) for word in spelled)
    yield f"corpus      {corpus.name}, in the layout {corpus.layout}"
    yield f"in all      {_size(corpus.utterances)}"
    if vocabulary.words:
        yield f"words       {', '.join(f'{word} ({said[word]})' for word in vocabulary.words)}"
        if others := [word for word, _ in said.most_common() if word not in vocabulary]:
            yield f"not used    {', '.join(others[:_MOST_WORDS])}{', …' * (len(others) > _MOST_WORDS)}"
    else:
        yield f"words       all: {said.total()} spoken, {len(said)} different"
    if attributes := sorted({key for utterance in corpus.utterances for key in utterance.attributes}):
        yield f"attributes  {', '.join(attributes)}"
    yield from _splits(corpus, seed)
    if problems:
        yield listing(problems, "unusable    ")
    if corpus.synthetic:
        yield SYNTHETIC_NOTE


def _splits(corpus: Corpus, seed: int) -> Iterator[str]:
    own = "test" in own_roles(corpus).values()
    try:
        first, *more = splits(corpus, seed)
    except SpeechleakError as error:
        yield f"split       none: {error}"
        return
    yield "split       " + (
        f"{len(more) + 1} folds by speaker; the first:"
        if more
        else "its own"
        if own
        else f"by speaker, seed {seed}"
    )
    yield from (f"  {role:12}{_size(utterances)}" for role, utterances in vars(first).items())


def _size(utterances: Sequence[Utterance]) -> str:
    return (
        f"{len({u.speaker for u in utterances})} speakers, {len(utterances)} recordings, "
        f"{hours_of(utterances):.2f} hours"
    )
