"""From what a user names to a corpus."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from speechleak.audio.files import is_recording
from speechleak.base.errors import SpeechleakError, some, unknown
from speechleak.corpora.corpus import EXPORTED_MODALITY, Corpus, Utterance
from speechleak.corpora.downloads import DOWNLOADS, fetch
from speechleak.corpora.layouts import manifest, read_folder
from speechleak.corpora.survey import survey
from speechleak.corpora.synthetic.catalogue import TALK, Role, synthetic_folder
from speechleak.corpora.synthetic.kokoro import SynthesiserMissingError
from speechleak.corpora.talk import talk_in
from speechleak.corpora.trials import Searched, parse_modality
from speechleak.metrics.languages import ENGLISH, is_english
from speechleak.metrics.vocabulary import Vocabulary

BUILT_IN = "builtin"
NO_CORPUS = "none"
"""As a training corpus, it stands for the synthetic speech that attackers bring."""
NAMES = (BUILT_IN, *DOWNLOADS)


def is_download(source: str) -> bool:
    """A folder of that name wins over a download."""
    return source in DOWNLOADS and not Path(source).exists()


def pooled_sources(source: str, folder: Path = Path()) -> tuple[str, ...]:
    """`a+b` is two corpora, unless it is the name of one."""
    return (source,) if (folder / source).exists() else tuple(part.strip() for part in source.split("+"))


def synthetic_corpus(source: str, vocabulary: Vocabulary) -> Corpus:
    """`BUILT_IN` or `NO_CORPUS`, saying these words."""
    if is_english(vocabulary.language) and not all(map(_is_latin, vocabulary.words or ())):
        raise SynthesiserMissingError("the words are not English, and --language does not say what they are")
    folder = synthetic_folder("built_in" if source == BUILT_IN else "attackers", vocabulary)
    name = "builtin-synthetic" if source == BUILT_IN else source
    return replace(open_corpus(folder / "manifest.csv", vocabulary.language), name=name, public=True)


def synthetic_talk(role: Role, vocabulary: Vocabulary) -> tuple[Utterance, ...]:
    return talk_in(survey(open_corpus(TALK / role / "manifest.csv"))[0], vocabulary)


def open_corpus(source: str | Path, language: str = ENGLISH, words: Iterable[str] | None = None) -> Corpus:
    """A folder, a manifest or a known name. No audio is read yet. The built-in voices say these words."""
    path = Path(source).expanduser().absolute()
    if source == BUILT_IN:
        return spoken_or_refused(BUILT_IN, Vocabulary.of(words, language=language))
    if is_download(str(source)):
        return replace(open_corpus(fetch(str(source)), language), name=str(source), public=True)
    if path.is_dir():
        layout, utterances = read_folder(path.resolve())
        name = path.resolve().name
    elif path.is_file():
        refuse_recording(Path(source))
        layout, utterances = "manifest", manifest.read_file(path.parent.resolve() / path.name)
        name = path.parent.resolve().name + ("" if path.stem == "manifest" else f"/{path.stem}")
    else:
        raise SpeechleakError(f"There is no file or folder {path}. {unknown('corpus', str(source), NAMES)}")
    synthetic = any(utterance.synthetic for utterance in utterances)
    problems = tuple(
        f"{u.path}{f' ({u.key})' * bool(u.key)} has no words in its transcript."
        for u in utterances
        if not (u.text or _is_non_target(u))
    )
    return Corpus(
        name,
        layout,
        tuple(u for u in utterances if u.text),
        synthetic=synthetic,
        problems=problems,
        language=language,
        non_targets=tuple(filter(_is_non_target, utterances)),
    )


def refuse_recording(path: Path) -> None:
    if is_recording(path) or path.suffix.lower() == ".npz":
        raise SpeechleakError(
            f"{path} is one recording, and an audit needs a corpus of many. To attack this one, run: "
            f"speechleak attack SPEC {shlex.quote(str(path))}, with a SPEC such as smooth:125."
        )


def _is_non_target(utterance: Utterance) -> bool:
    """In an export of any other modality, a trial without words has lost its transcript."""
    made_as = utterance.attributes.get(EXPORTED_MODALITY)
    return not utterance.text and made_as is not None and isinstance(parse_modality(made_as), Searched)


def _is_latin(word: str) -> bool:
    return all(letter < "\u0250" for letter in word)


def spoken_or_refused(source: str, vocabulary: Vocabulary) -> Corpus:
    try:
        return synthetic_corpus(source, vocabulary)
    except SynthesiserMissingError as error:
        raise SpeechleakError(
            f"For '{source}', synthetic voices must say {some(vocabulary.words or ())}, but {error}. "
            "Mend that, or give recordings of these words."
        ) from error
