"""The one training loop. It counts steps, never seconds; it caches its result and resumes after a crash."""

import time
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save_file
from torch import Tensor, nn

from speechleak.base import cache
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for, seed_for
from speechleak.base.storage import replacing

CHECKPOINT_EVERY_S = 60
_WARM_UP_SHARE = 0.04
_LOADING_THREADS = 3


def seed_torch(*purpose: object) -> None:
    torch.manual_seed(seed_for(*purpose) % 2**63)


def rise_and_fall(done: float) -> float:
    """The learning rate's factor after this share of the steps."""
    return min(done / _WARM_UP_SHARE, 1.5 * (1 - done), 1)


def train[Batch](
    model: nn.Module,
    make_optimisers: Callable[[], Sequence[torch.optim.Optimizer]],
    draw: Callable[[int, np.random.Generator], Batch],
    loss_of: Callable[[Batch], Tensor],
    *,
    steps: int,
    seed: object,
    key: str = "",
    pauses: Sequence[int] = (),
    enough: Callable[[], bool] = lambda: False,
    schedule: Callable[[float], float] = rise_and_fall,
    largest_gradient: float | None = 1.0,
    progress: Callable[[float], None] = lambda share: None,
) -> list[float]:
    """Train the model, or load it if `key` names cached weights. Returns each step's loss.

    `draw(step, rng)` makes a batch. Each step has its own generator, so a resumed run ends with the very
    weights of an unbroken one. After the steps in `pauses`, training ends if it is `enough()`, and else the
    schedule starts anew.
    """
    with cache.entry("models", f"{key}.safetensors") if key else nullcontext() as path:
        # Not memory-mapped: the optimisers would keep the mapping, and Windows cannot replace a mapped file.
        saved = load(path.read_bytes()) if path and path.exists() else {}
        losses = _restore_model(model, saved) if saved else []
        # Making an optimiser would load PyTorch's compiler, which takes over a second.
        if saved and not any(name.startswith("optimiser/") for name in saved):
            model.eval()
            return losses
        optimisers = make_optimisers()
        _restore_optimisers(optimisers, saved)
        rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
        trained = [value for group, _ in rates for value in group["params"]]
        first_step, saved_at = len(losses), time.monotonic()
        batches = _ahead(
            lambda step: draw(step, rng_for(seed, step)), range(first_step, steps), trained[0].is_cpu
        )
        ends = [0, *pauses, steps]
        model.train()
        for step, batch in enumerate(batches, first_step):
            seed_torch(seed, step)
            loss = loss_of(batch)
            losses.append(loss.item())
            if not np.isfinite(losses[-1]):
                raise SpeechleakError(
                    f"Training diverged at step {step + 1} of {steps}, so there is no result."
                )
            loss.backward()
            if largest_gradient:
                nn.utils.clip_grad_norm_(trained, largest_gradient)
            start, end = ends[bisect(ends, step) - 1 :][:2]
            for group, rate in rates:
                group["lr"] = rate * schedule((step - start + 0.5) / (end - start))
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
            progress((step + 1) / steps)
            finished = step + 1 == steps
            if step + 1 in pauses:
                model.eval()
                finished = enough()
                model.train()
            if path and (finished or time.monotonic() - saved_at > CHECKPOINT_EVERY_S):
                _save(path, model, () if finished else optimisers, losses)
                saved_at = time.monotonic()
            if finished:
                break
    model.eval()
    return losses


def _ahead[Batch](make: Callable[[int], Batch], steps: range, on_cpu: bool) -> Iterator[Batch]:
    """An accelerator would idle while a batch is made, so there the next ones are made meanwhile."""
    if on_cpu:
        yield from map(make, steps)
        return
    with ThreadPoolExecutor(_LOADING_THREADS) as pool:
        waiting = deque(pool.submit(make, step) for step in steps[:_LOADING_THREADS])
        for step in steps:
            if step + _LOADING_THREADS < steps.stop:
                waiting.append(pool.submit(make, step + _LOADING_THREADS))
            yield waiting.popleft().result()


def _changing(model: nn.Module) -> dict[str, Tensor]:
    """What training alters. Frozen weights stay where they came from."""
    return {name: value for name, value in model.named_parameters() if value.requires_grad} | dict(
        model.named_buffers()
    )


def _save(
    path: Path, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer], losses: list[float]
) -> None:
    tensors = {"losses": torch.tensor(losses), **_changing(model)}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{index}/{name}": value for name, value in state.items()}
    with replacing(path) as draft:
        try:
            save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, draft)
        except SafetensorError as error:
            raise OSError(str(error)) from error


@torch.no_grad()
def _restore_model(model: nn.Module, saved: dict[str, Tensor]) -> list[float]:
    """Returns the losses so far."""
    for name, value in _changing(model).items():
        value.copy_(saved[name])
    return saved["losses"].tolist()


def _restore_optimisers(optimisers: Sequence[torch.optim.Optimizer], saved: dict[str, Tensor]) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    for name, value in saved.items():
        if name.startswith("optimiser/"):
            _, number, index, part = name.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[part] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
