"""A study's corpora: opened, checked, and divided among training and testing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

from speechleak.attackers.convnet.pretrained.speakers import heard_speakers
from speechleak.auditing.planning.pairings import CorpusSummary, sources_of
from speechleak.auditing.study import Study
from speechleak.base.errors import SpeechleakError, some
from speechleak.corpora.corpus import Corpus, Utterance, hours_of
from speechleak.corpora.sources import NO_CORPUS, open_corpus, spoken_or_refused
from speechleak.corpora.splits import Split, shared_audio, splits, training_split, with_known_speakers
from speechleak.corpora.survey import refuse, survey
from speechleak.metrics.speakers import speaker_key
from speechleak.metrics.vocabulary import Vocabulary, Words, digits_in
from speechleak.obfuscations.pipeline import Obfuscation

SKIPPED = "Skipped: "
_FEW, _FEW_SHARE = 5, 0.02


def opened(study: Study, source: str, audited: Sequence[Vocabulary] = ()) -> Corpus:
    """`audited` are the words that `--train-corpus none` must say."""
    language = study.spoken_language
    if source != NO_CORPUS:
        return open_corpus(source, language, study.words)
    words = tuple(dict.fromkeys(word for vocabulary in audited for word in vocabulary.words or ()))
    wanted = Vocabulary(words or digits_in(language) or None, language=language)
    return spoken_or_refused(NO_CORPUS, wanted)


def select(study: Study, source: str, corpus: Corpus) -> tuple[Corpus, Vocabulary]:
    """The part of a corpus that the study is about. Read speech that is only trained on is kept whole."""
    whole = source not in study.corpus and corpus.is_read_speech()
    # A search is for strings, so in read speech it is for the digits.
    searched = study.searches and corpus.is_read_speech() and digits_in(study.spoken_language)
    vocabulary = corpus.vocabulary(["all"] if whole else study.words or searched or None)
    return corpus.saying(vocabulary), vocabulary


def summary_of(corpus: Corpus, vocabulary: Vocabulary) -> CorpusSummary:
    lengths = {len(utterance.words) for utterance in corpus.utterances}
    read_speech = vocabulary.words is None
    return CorpusSummary(
        corpus.name,
        read_speech,
        1 in lengths and not read_speech,
        max(lengths) > 1,
        hours_of(corpus.utterances),
    )


class StudyCorpora:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.notes: list[str] = []
        self._corpora: dict[str, Corpus] = {}
        self.vocabularies: dict[str, Vocabulary] = {}
        self.whole: dict[str, Corpus] = {}
        """With the recordings that hold no sensitive word, and not surveyed."""
        self.heard = cache(lambda source: heard_speakers(self.whole[source]))
        problems: list[str] = []
        for source in sources_of(study):
            whole = self.whole[source] = opened(
                study, source, [self.vocabularies[each] for each in study.corpus if each in self._corpora]
            )
            corpus, self.vocabularies[source] = select(study, source, whole)
            corpus, bad = survey(corpus, None if source == NO_CORPUS else study.channel)
            if source in study.corpus:
                non_targets, more = survey(
                    replace(corpus, utterances=corpus.non_targets, problems=()), study.channel
                )
                corpus, bad = self._with_releases(corpus, problems), bad + more
                corpus = replace(corpus, non_targets=self._with_releases(non_targets, problems).utterances)
            self._corpora[source] = corpus
            problems += self._beyond_few(corpus, bad)
        self.set_aside(problems)
        self._check_words()
        names = Counter(corpus.name for corpus in self._corpora.values())
        for source, corpus in self._corpora.items():
            if not corpus.utterances:
                raise SpeechleakError(f"No usable recording is left in {corpus.name}.")
            if names[corpus.name] > 1:
                self._corpora[source] = replace(corpus, name=source)
        self.summaries = {
            source: summary_of(corpus, self.vocabularies[source]) for source, corpus in self._corpora.items()
        }

    def __getitem__(self, source: str) -> Corpus:
        return self._corpora[source]

    def set_aside(self, problems: Sequence[str]) -> None:
        if not self.study.skip_bad:
            refuse(problems)
        self.notes += [SKIPPED + problem for problem in problems]

    def set_aside_in(self, corpus: Corpus, problems: list[str]) -> None:
        self.set_aside(self._beyond_few(corpus, problems))

    def _beyond_few(self, corpus: Corpus, problems: list[str]) -> list[str]:
        """Nobody can mend a downloaded corpus, so its few bad clips are skipped. Returns the others."""
        if not corpus.public or len(problems) > max(_FEW, _FEW_SHARE * len(corpus.utterances)):
            return problems
        self.notes += [SKIPPED + problem for problem in problems]
        return []

    def _with_releases(self, corpus: Corpus, problems: list[str]) -> Corpus:
        """Without the utterances that a processed folder lacks; those join the problems."""
        folders = list(filter(None, (Obfuscation.parse(spec).folder for spec in self.study.obfuscation)))
        if folders and (len(self.study.corpus) > 1 or self.study.condition_axes):
            raise SpeechleakError(
                f"{folders[0].describe()} matches one corpus as it is. Add noise, a room or a distance with "
                "`speechleak corpus export`."
            )
        for folder in folders:
            corpus = replace(corpus, utterances=tuple(map(folder.named, corpus.utterances)))
        for folder in folders:
            found = folder.problems_with(corpus.utterances)
            problems += filter(None, found)
            kept = (
                utterance for utterance, problem in zip(corpus.utterances, found, strict=True) if not problem
            )
            corpus = replace(corpus, utterances=tuple(kept))
        return corpus

    def _check_words(self) -> None:
        asked = (
            Vocabulary.of(self.study.words, language=self.study.spoken_language).words
            if self.study.words
            else None
        )
        audited = [self.vocabularies[source] for source in self.study.corpus]
        if missing := [word for word in asked or () if not any(word in vocabulary for vocabulary in audited)]:
            raise SpeechleakError(
                f"--words names {some(missing)}, which nobody says. `speechleak corpus info` lists the words."
            )

    def vocabulary(self, source: str, training: Sequence[str]) -> Vocabulary:
        """The audited corpus's words that the training corpora have too."""
        words = self.vocabularies[source].words
        if words is not None:
            words = tuple(
                w for w in words if not training or any(w in self.vocabularies[other] for other in training)
            )
            if len(words) < 2:
                names = " and ".join(
                    dict.fromkeys(self._corpora[other].name for other in (source, *training))
                )
                raise SpeechleakError(
                    f"An audit needs two or more sensitive words to tell apart; {names} can offer "
                    f"{len(words)}."
                )
            self._check_whole_strings(source, training, words)
        return replace(
            Vocabulary.of("all", self.study.fuzzy_exceptions, self.study.spoken_language), words=words
        )

    def untested(self, source: str, training: Sequence[str]) -> tuple[str, ...]:
        """A sentence on the words that the training corpora lack, if they lack any."""
        kept = self.vocabulary(source, training)
        if not (lacking := [word for word in self.vocabularies[source].words or () if word not in kept]):
            return ()
        names = " and ".join(self._corpora[other].name for other in training)
        return (
            f"Only {some(kept.words or ())} were tested, since nobody in {names} says {some(lacking)}: train "
            "on all the words, or name these with --words.",
        )

    def _check_whole_strings(self, source: str, training: Sequence[str], kept: Words) -> None:
        """A string that is scored on a part of its words would get figures that hold for no string."""
        vocabulary, listed = self.vocabularies[source], set(kept)
        for utterance in self._corpora[source].utterances if kept != vocabulary.words else ():
            said = set(vocabulary.sensitive(utterance.words))
            if said & listed and said - listed:
                raise SpeechleakError(
                    f"{self._corpora[source].name} has strings such as '{' '.join(utterance.words)}', but "
                    f"nobody in {' and '.join(self._corpora[other].name for other in training)} says "
                    f"{some(sorted(said - listed))}. Train on a corpus with all the words (A+B pools two), "
                    "or name the sensitive ones with --words."
                )

    def folds(
        self,
        source: str,
        training: Sequence[str],
        vocabulary: Vocabulary,
        trained_on: bool,
        pretrained: bool = False,
    ) -> list[Split]:
        """Every attacker meets the same test speakers: all, unless some attacker trains on this corpus."""
        study, corpus = self.study, self._corpora[source]
        own = splits(corpus, study.seed, study.folds) if trained_on else [Split((), (), corpus.utterances)]
        if pretrained:
            own = self._unheard(source, own)
        if source not in training:
            # An attacker that is not trained meets the others' validation speakers, unless folds test those.
            validation = own[0].validation if len(own) == 1 and not training else ()
            own = [Split((), validation, tuple(utterance for fold in own for utterance in fold.test))]
        if study.known_speakers:
            own = [with_known_speakers(fold, study.seed) for fold in own]
        tested = {speaker_key(utterance.speaker) for fold in own for utterance in fold.test}
        others = [
            self._strangers(corpus, self._corpora[other], tested) for other in training if other != source
        ]
        # Read speech teaches a recogniser whatever its words are.
        taught = (
            Vocabulary(None) if any(self.summaries[other].read_speech for other in training) else vocabulary
        )
        return [
            self._without_copies(
                [corpus, *(self._corpora[other] for other in training)],
                Split(
                    _saying([u for split in (fold, *others) for u in split.train if training], taught),
                    _saying([u for split in (fold, *others) for u in split.validation], taught),
                    _saying(fold.test, vocabulary),
                ),
            )
            for fold in own
        ]

    def _unheard(self, source: str, folds: list[Split]) -> list[Split]:
        """Nobody is tested whom the weights that ship were trained on."""
        heard = sorted({u.speaker for fold in folds for u in fold.test} & self.heard(source))
        if not heard:
            return folds
        kept = [
            replace(fold, test=tuple(u for u in fold.test if u.speaker not in self.heard(source)))
            for fold in folds
        ]
        known = f"convnet was pretrained on speaker {some(heard)} of {self._corpora[source].name}"
        if not any(fold.test for fold in kept):
            raise SpeechleakError(
                f"{known}, so nobody is left to test. Test other speakers, or use "
                "--attacker convnet,without=pretraining."
            )
        self.notes.append(f"{known}, who are therefore not tested.")
        return [fold for fold in kept if fold.test]

    def _strangers(self, corpus: Corpus, other: Corpus, tested: set[str]) -> Split:
        """The other corpus's training and validation speakers, without anyone who may be tested."""
        split = training_split(other, self.study.seed)
        shared = {u.speaker for u in (*split.train, *split.validation) if speaker_key(u.speaker) in tested}
        if not shared:
            return split
        clash = f"Speaker {some(sorted(shared))} is tested in {corpus.name} and is in {other.name} too"
        train, validation = (
            tuple(u for u in side if u.speaker not in shared) for side in (split.train, split.validation)
        )
        # Across layouts, equal names such as "01" may be a coincidence, which must not stop the audit.
        if corpus.layout == other.layout or not train:
            raise SpeechleakError(
                f"{clash}, and would be trained on. If these are different people, give them different names."
            )
        self.notes.append(f"{clash}, and so is left out of training.")
        return Split(train, validation)

    def _without_copies(self, corpora: Sequence[Corpus], split: Split) -> Split:
        copies = [
            pair
            for split_key in combinations((split.train, split.validation, split.test), 2)
            for pair in shared_audio(*split_key)
        ]
        problems = [
            f"{copy.path} is the same audio as {kept.path}, on the other side of the split."
            for copy, kept in copies
        ]
        self.set_aside_in(min(corpora, key=lambda corpus: corpus.public), problems)
        dropped = {id(copy) for copy, _ in copies}
        train, validation = (
            tuple(u for u in side if id(u) not in dropped) for side in (split.train, split.validation)
        )
        return Split(train, validation, split.test)


def _saying(utterances: Iterable[Utterance], vocabulary: Vocabulary) -> tuple[Utterance, ...]:
    return tuple(utterance for utterance in utterances if vocabulary.sensitive(utterance.words))
