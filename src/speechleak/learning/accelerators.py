"""Where models run, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from speechleak.base.errors import SpeechleakError

# PyTorch would keep CPU kernels for a thousand shapes, which takes a third of a job's memory for no gain.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def choose_device(asked: str) -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if asked == "auto":
        return next(name for name, present in available.items() if present)
    if not available[asked]:
        raise SpeechleakError(
            f"--device {asked} was asked for, but this PyTorch finds none. Use --device cpu."
        )
    return asked


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """PyTorch gets so many. NumPy's matrices are small here, and its threads would only be in the way."""
    before = torch.get_num_threads()
    with threadpool_limits(1, "blas"):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@cache
def fast_dtype(device: str) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def frozen(model: nn.Module, device: str) -> nn.Module:
    """With its large weights in the fast type, which spares mixed precision a conversion at every call."""
    for part in model.modules():
        if isinstance(part, nn.Linear | nn.Conv1d | nn.Embedding):
            part.to(fast_dtype(device))
    return model.requires_grad_(False)


@contextmanager
def mixed_precision(device: str) -> Iterator[None]:
    # Not cuDNN's attention: it plans anew for each shape, and every decoding step has its own.
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with (
        torch.autocast(device, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16),
        sdpa_kernel(backends),
    ):
        yield
