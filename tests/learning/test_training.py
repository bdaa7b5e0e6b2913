import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from speechleak import SpeechleakError
from speechleak.learning import training
from speechleak.learning.optimisers import Muon, muon_and_adam


def fit(key, stop_at=None, scale=1.0, **more):
    training.seed_torch("start")
    model = nn.ModuleDict({"blocks": nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.2), nn.Linear(4, 1))})
    drawn = []

    def draw(step, rng):
        if step == stop_at:
            raise KeyboardInterrupt
        drawn.append(step)
        return torch.from_numpy(rng.normal(size=(8, 4))).float()

    def loss_of(rows):
        return scale * (model["blocks"](rows) - rows[:, :1]).pow(2).mean()

    training.train(
        model, lambda: muon_and_adam(model, 0.01, 0.1), draw, loss_of, steps=20, seed=1, key=key, **more
    )
    return nn.utils.parameters_to_vector(model.parameters()), drawn


def test_interrupted_training_resumes_to_the_same_weights_and_is_then_cached(empty_cache, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        fit("key", stop_at=12)
    (resumed, drawn), (cached, drawn_again) = fit("key"), fit("key")
    assert (drawn, drawn_again) == (list(range(12, 20)), [])
    assert torch.equal(resumed, fit("")[0])
    assert torch.equal(resumed, cached)


def test_training_that_ends_early_is_finished_and_each_round_has_the_whole_schedule(empty_cache):
    answers, shares = iter([False, True]), []
    more = {"pauses": (4, 8), "enough": answers.__next__, "schedule": lambda done: shares.append(done) or 1}
    (weights, drawn), (cached, drawn_again) = fit("key", **more), fit("key", **more)
    assert (drawn, drawn_again) == (list(range(8)), [])
    assert torch.equal(weights, cached)
    assert list(dict.fromkeys(shares)) == [0.125, 0.375, 0.625, 0.875]


def test_a_diverged_model_is_an_error():
    with pytest.raises(SpeechleakError, match="diverged"):
        fit("", scale=float("nan"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the mapped files")
def test_a_resumed_checkpoint_is_not_mapped_since_windows_could_not_replace_it(empty_cache, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        fit("key", stop_at=12)
    mapped = []
    monkeypatch.setattr(training, "_save", lambda *_: mapped.append(Path("/proc/self/maps").read_text()))
    fit("key")
    assert len(mapped) == 8
    assert not any(str(empty_cache) in maps for maps in mapped)


def test_training_needs_no_foreach_kernels_which_apples_gpus_lack(monkeypatch):
    for module in ("torch.nn.utils.clip_grad", "torch.utils._foreach_utils"):
        monkeypatch.setattr(f"{module}._device_has_foreach_support", lambda device: False)
    assert fit("")[1] == list(range(20))


@pytest.mark.parametrize("rows", [0, 16])
def test_muon_takes_a_nearly_orthogonal_step_in_each_slice_of_rows(rows):
    torch.manual_seed(0)
    matrix = torch.zeros(48, 96)
    matrix.grad = torch.randn(48, 96) * torch.linspace(0.2, 1, 48)[:, None]
    Muon([matrix], lr=1 / (0.2 * 96**0.5), weight_decay=0, rows=rows).step()
    spread = torch.linalg.svdvals(matrix.view(-1, rows or 48, 96))
    assert spread.min() > 0.6 and spread.max() < 1.3
    assert (matrix * matrix.grad).sum(dim=1).max() < 0
