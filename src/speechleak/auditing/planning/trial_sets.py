"""The trials of one modality that some speakers give, with the other talk that belongs to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from speechleak.attackers.interface import Context
from speechleak.auditing.planning.corpora import StudyCorpora
from speechleak.base.errors import some
from speechleak.base.seeds import fingerprint, seed_for
from speechleak.corpora.conversations import as_non_targets, conversations, is_string, without_their_strings
from speechleak.corpora.corpus import (
    EXPORTED_CONDITION,
    EXPORTED_MODALITY,
    Corpus,
    Utterance,
    content_fingerprint,
)
from speechleak.corpora.sources import synthetic_talk
from speechleak.corpora.splits import Split, Utterances, unrelated
from speechleak.corpora.survey import survey
from speechleak.corpora.talk import talk_in
from speechleak.corpora.trials import (
    Chain,
    Continuous,
    Conversation,
    Modality,
    Recorded,
    Searched,
    Single,
    Trial,
    make_trials,
    modality_name,
    parse_modality,
)
from speechleak.corpora.windows import Window, windows_of
from speechleak.metrics.vocabulary import Vocabulary

_TALK_SHARE = 0.2  # With more other words than this, recordings are sentences and not strings.


@dataclass(frozen=True)
class TrialSet:
    modality: Modality
    """For exported trials, the one that they were made in."""
    targets: tuple[Trial, ...]
    non_targets: tuple[Trial, ...]
    context: Context
    condition: str
    """The one that exported trials were made under."""
    key: str


class TrialSets:
    def __init__(self, corpora: StudyCorpora) -> None:
        self.corpora, self.seed = corpora, corpora.study.seed
        self.notes: list[str] = []
        self._talk, self._windows = cache(self._surveyed_talk), cache(self._surveyed_windows)
        self._synthetic = cache(synthetic_talk)

    def tested(self, source: str, said: Utterances, modality: Modality, vocabulary: Vocabulary) -> TrialSet:
        targets, non_targets, talk = self._trials(source, said, modality, vocabulary)
        exported = _exported(EXPORTED_MODALITY, said) if isinstance(modality, Recorded) else []
        made_as = list(map(parse_modality, exported)) or [modality]
        # Two sets of trials must not get one name.
        if len(exported) == 1 and exported[0] not in (self.corpora.study.modality or ()):
            modality = made_as[0]
        words = tuple(word for trial in targets for word in trial.words)
        context: Context = "around" if any(isinstance(each, Searched) for each in made_as) else "none"
        if len(vocabulary.sensitive(words)) < (1 - _TALK_SHARE) * len(words):
            context = "between"
        return TrialSet(
            modality,
            tuple(targets),
            tuple(non_targets),
            context,
            " or ".join(_exported(EXPORTED_CONDITION, said)),
            fingerprint(content_fingerprint(said), content_fingerprint(talk)),
        )

    def _trials(
        self, source: str, said: Utterances, modality: Modality, vocabulary: Vocabulary
    ) -> tuple[list[Trial], list[Trial], Utterances]:
        """Targets, non-targets, and the further recordings that they are made of."""
        if isinstance(modality, Conversation):
            talk = self._talk_of([source], said, tested=True) or self._synthetic("built_in", vocabulary)
            targets = conversations(said, talk, modality, vocabulary, self.seed)
            self._note_conversations(source, said, targets, modality, vocabulary)
            return targets, without_their_strings(targets, self.seed), talk
        if isinstance(modality, Continuous):
            names = {span.id for span in said}
            more = tuple(
                each.recording
                for each in self._windows(source)
                if all(span.id in names for span in each.spans)
            )
            held = make_trials([each for each in more if each.words], Recorded(), self.seed)
            targets = [replace(trial, modality=modality) for trial in held]
        else:
            targets = make_trials(said, modality, self.seed)
            speakers = {trial.speaker for trial in targets} if isinstance(modality, Recorded) else set()
            more = tuple(u for u in self.corpora[source].non_targets if u.speaker in speakers)
        return (
            targets,
            as_non_targets([each for each in more if not each.words], targets, vocabulary, self.seed),
            more,
        )

    def untested(
        self, sources: Sequence[str], said: Sequence[Utterance], modality: Modality, vocabulary: Vocabulary
    ) -> list[Trial]:
        """Trials like the tested ones, of training or validation speakers."""
        if isinstance(modality, Recorded | Single | Chain):
            return make_trials(said, modality, self.seed)
        talk = self._talk_of(sources, said, tested=False) or self._synthetic("attackers", vocabulary)
        form = modality if isinstance(modality, Conversation) else Conversation()
        return conversations(said, talk, form, vocabulary, self.seed)

    def training_talk(self, sources: Sequence[str], fold: Split, vocabulary: Vocabulary) -> Utterances:
        talk = (*self._talk_of(sources, fold.train, tested=False), *self._synthetic("attackers", vocabulary))
        return unrelated(talk, (*fold.validation, *fold.test))

    def _talk_of(self, sources: Sequence[str], said: Sequence[Utterance], *, tested: bool) -> Utterances:
        """These speakers', and that of speakers who say no sensitive word and fall on the same side."""
        speakers = {utterance.speaker for utterance in said}
        found: list[Utterance] = []
        for source in sources:
            others = set(self.corpora[source].speakers) | (self.corpora.heard(source) if tested else set())
            found += [
                u
                for u in self._talk(source)
                if u.speaker in speakers or (u.speaker not in others and self._is_tested(u) == tested)
            ]
        return tuple(found)

    def _is_tested(self, talk: Utterance) -> bool:
        return talk.split == "test" if talk.split else seed_for(self.seed, "talk", talk.speaker) % 2 == 0

    def _surveyed_talk(self, source: str) -> Utterances:
        whole = self.corpora.whole[source]
        talk, problems = survey(
            replace(whole, utterances=talk_in(whole, self.corpora.vocabularies[source]), problems=()),
            self.corpora.study.channel,
        )
        self.corpora.set_aside_in(talk, problems)
        return talk.utterances

    def _surveyed_windows(self, source: str) -> list[Window]:
        """A window that is silent, or a scrap, is passed over unless it has a string."""
        corpus = self.corpora[source]
        windows = {each.recording.id: each for each in windows_of(corpus.utterances, self.seed)}
        recordings = tuple(each.recording for each in windows.values())
        good, problems = survey(Corpus(corpus.name, corpus.layout, recordings), self.corpora.study.channel)
        if sum(bool(each.words) for each in good.utterances) < sum(bool(each.words) for each in recordings):
            self.corpora.set_aside(problems)
        return [Window(each, windows[each.id].spans) for each in good.utterances]

    def _note_conversations(
        self,
        source: str,
        said: Utterances,
        trials: Sequence[Trial],
        modality: Conversation,
        vocabulary: Vocabulary,
    ) -> None:
        place = f"{modality_name(modality)} on {self.corpora[source].name}"
        lengths = [len(u.words) for u in said if is_string(u, vocabulary)]
        if other := [length for length in lengths if modality.length not in (0, length)]:
            self.notes.append(
                f"{place}: {len(other)} recorded strings are left out, since their length is "
                f"{some(list(map(str, sorted(set(other)))))}. Without length= all are tested."
            )
        if borrowed := [trial for trial in trials if trial.talk[0].speaker != trial.speaker]:
            whose = "synthetic English voices" if borrowed[0].talk[0].synthetic else "other speakers"
            self.notes.append(
                f"{place}: {len(borrowed)} of {len(trials)} strings lie in talk by {whose}, since their own "
                "speakers have none in the corpus. A change of voice may make a string easier to find."
            )


def _exported(attribute: str, utterances: Sequence[Utterance]) -> list[str]:
    return sorted({value for utterance in utterances if (value := utterance.attributes.get(attribute))})
