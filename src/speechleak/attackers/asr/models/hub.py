"""Finding a model's files. This needs no PyTorch, so a wrong name fails before any training."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from speechleak.base import cache, models
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import read_text, write_text
from speechleak.metrics.languages import is_english, without_region

DEFAULT_MODEL = "openai/whisper-base.en"
MULTILINGUAL_MODEL = "openai/whisper-base"
WHISPER = "whisper"
CTC_FAMILIES = ("wav2vec2", "hubert", "wavlm")


def model_folder(model: str) -> Path:
    """A local folder as it is, or a hub model's, downloaded if need be."""
    folder = Path(model).expanduser().absolute()
    if not folder.is_dir():
        folder = _downloaded(model)
    if not any(folder.glob("*.safetensors")):
        raise SpeechleakError(
            f"The model {model} has no .safetensors weights, and pickled ones are never loaded."
        )
    if family(folder) not in (WHISPER, *CTC_FAMILIES):
        raise SpeechleakError(f"The model {model} is none of: {', '.join((WHISPER, *CTC_FAMILIES))}.")
    if problem := _why_unusable(folder):
        raise SpeechleakError(f"The model {model} {problem}.")
    return folder


def check_language(model: str, language: str) -> None:
    """A recogniser for another language would get nothing right, which looks like privacy."""
    folder = model_folder(model)
    if family(folder) == WHISPER and not is_english(language):
        known = generation_config(folder).get("lang_to_id") or {}
        if language_token(language) not in known:
            raise SpeechleakError(f"The model {model} does not know the language '{language}'.")


def language_token(language: str) -> str:
    return f"<|{without_region(language)}|>"


def family(folder: Path) -> str:
    return str(config(folder).get("model_type"))


def config(folder: Path, name: str = "config.json") -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(folder / name)))
    except json.JSONDecodeError as error:
        raise SpeechleakError(f"{folder / name} is not JSON: {error}.") from error


def generation_config(folder: Path) -> dict[str, Any]:
    """Older models keep these settings with their others."""
    name = "generation_config.json"
    return config(folder, name) if (folder / name).is_file() else config(folder)


def _why_unusable(folder: Path) -> str | None:
    """transformers would fill in what is missing with random weights, whose nonsense looks like privacy."""
    try:
        names = {name for path in folder.glob("*.safetensors") for name in safe_open(path, "numpy").keys()}  # noqa: SIM118
    except SafetensorError as error:
        return f"has damaged weights ({error})"
    if family(folder) != WHISPER and "lm_head.weight" not in names:
        return "has no trained CTC head, so it cannot recognise words. Choose one that is fine-tuned for that"
    if not any((folder / name).is_file() for name in ("vocab.json", "tokenizer.json")):
        return "has no tokenizer (vocab.json), so its output cannot be read"
    if config(folder).get("add_adapter"):
        return "has adapter layers after its encoder, which speechleak does not run"
    return None


def _downloaded(model: str) -> Path:
    """The hub is asked once. That keeps later runs quick, offline, and on the same revision."""
    with cache.entry("downloads", f"model-{fingerprint(model)}.txt") as note:
        if not (note.exists() and Path(read_text(note), "config.json").is_file()):
            write_text(note, str(_download(model)))
        return Path(read_text(note))


def _download(model: str) -> Path:
    try:
        return models.download(model, ["*.json", "*.txt", "model.safetensors", "model-*.safetensors"])
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise SpeechleakError(
            f"Cannot download the model '{model}': {reason}\nCheck the name and your connection, or give a "
            "local folder as in asr,model=FOLDER."
        ) from error
