"""Pretrained models' files, from the Hugging Face Hub."""

from pathlib import Path

_LONGEST_WAIT_S = 86_400


def download(model: str, patterns: list[str]) -> Path:
    """The model's folder in the hub's own cache, with the files that match."""
    from huggingface_hub import constants, snapshot_download  # Slow to import.
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Caching proxies ask for a timeout of decades, which overflows in httpcore2 2.19.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    disable_progress_bars()
    return Path(snapshot_download(model, allow_patterns=patterns))
