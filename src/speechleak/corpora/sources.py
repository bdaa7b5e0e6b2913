"""From what a user names to a corpus."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from speechleak.base.errors import SpeechleakError, unknown
from speechleak.corpora.corpus import Corpus
from speechleak.corpora.downloads import DOWNLOADS, fetch
from speechleak.corpora.layouts import manifest, read_folder
from speechleak.metrics.speakers import speaker_key

BUILT_IN = "builtin"
NAMES = (BUILT_IN, *DOWNLOADS)
_BUILT_IN_MANIFEST = Path(__file__).parent / "voices" / "manifest.csv"


def is_download(source: str) -> bool:
    """A folder of that name wins over a download."""
    return source in DOWNLOADS and not Path(source).exists()


def pooled_sources(source: str, folder: Path = Path()) -> tuple[str, ...]:
    """`a+b` is two corpora, unless it is the name of one."""
    return (source,) if (folder / source).exists() else tuple(part.strip() for part in source.split("+"))


def open_corpus(source: str | Path) -> Corpus:
    """A folder, a manifest or a known name. No audio is read yet."""
    path = Path(source).expanduser().absolute()
    if source == BUILT_IN:
        return replace(open_corpus(_BUILT_IN_MANIFEST), name="builtin-synthetic", public=True)
    if is_download(str(source)):
        return replace(open_corpus(fetch(str(source))), name=str(source), public=True)
    if path.is_dir():
        layout, utterances = read_folder(path.resolve())
        name = path.resolve().name
    elif path.is_file():
        layout, utterances = "manifest", manifest.read_file(path.parent.resolve() / path.name)
        name = path.parent.resolve().name + ("" if path.stem == "manifest" else f"/{path.stem}")
    else:
        raise SpeechleakError(f"There is no file or folder {path}. {unknown('corpus', str(source), NAMES)}")
    # The mark travels with exports of the built-in voices, so that they are never taken for real ones.
    synthetic = any(utterance.attributes.get("voice") == "synthetic" for utterance in utterances)
    problems = tuple(
        f"{u.path}{f' ({u.key})' * bool(u.key)} has no words in its transcript."
        for u in utterances
        if not u.text
    )
    return Corpus(
        name, layout, tuple(u for u in utterances if u.text), synthetic=synthetic, problems=problems
    )


def has_built_in_speakers(corpus: Corpus) -> bool:
    return not _built_in_speakers().isdisjoint(speaker_key(name) for name in corpus.speakers)


@cache
def _built_in_speakers() -> set[str]:
    return {path.stem for path in _BUILT_IN_MANIFEST.parent.glob("*.opus")}
