"""Finding a model's files. This needs no PyTorch, so a wrong name fails before any training."""

import json
from functools import cache
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import read_text

DEFAULT_MODEL = "openai/whisper-base.en"
WHISPER = "whisper"
CTC_FAMILIES = ("wav2vec2", "hubert", "wavlm")


def model_folder(model: str) -> Path:
    """A local folder as it is, or a hub model's, downloaded if need be."""
    folder = Path(model).expanduser().absolute()
    if not folder.is_dir():
        folder = _download(model)
    if not any(folder.glob("*.safetensors")):
        raise SpeechleakError(
            f"The model {model} has no .safetensors weights, and pickled ones are never loaded."
        )
    if family(folder) not in (WHISPER, *CTC_FAMILIES):
        raise SpeechleakError(f"The model {model} is none of: {', '.join((WHISPER, *CTC_FAMILIES))}.")
    return folder


def family(folder: Path) -> str:
    return str(json.loads(read_text(folder / "config.json")).get("model_type"))


@cache
def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(
            snapshot_download(
                model, allow_patterns=["*.json", "*.txt", "model.safetensors", "model-*.safetensors"]
            )
        )
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise SpeechleakError(
            f"Cannot download the model '{model}': {reason}\nCheck the name and your connection, or give a "
            "local folder as in asr,model=FOLDER."
        ) from error
