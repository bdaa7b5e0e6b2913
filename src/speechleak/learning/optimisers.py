"""The Muon optimiser (Jordan et al., 2024), with which small networks need far fewer steps than with Adam."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from speechleak.learning.accelerators import fast_dtype

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """PyTorch's own insists on bfloat16, which most laptops only emulate, and takes one matrix at a time.

    With `rows`, each matrix is orthogonalised in slices of so many rows, which costs that much less.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, rows: int = 0) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.rows = rows

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                    momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                    by_shape[matrix.shape].append((matrix, matrix.grad.lerp(momentum, _MOMENTUM)))
            for shape, pairs in by_shape.items():
                slices = torch.cat([direction for _, direction in pairs]).view(
                    -1, self.rows or shape[0], shape[1]
                )
                updates = _orthogonalise(slices).reshape(-1, *shape)
                for (matrix, _), update in zip(pairs, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    # This scale gives steps of Adam's size, so that one learning rate serves both.
                    matrix.add_(update, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(fast_dtype(matrices.device.type))
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def muon_and_adam(
    model: nn.Module, lr: float, weight_decay: float, head_lr: float = 0, rows: int = 0
) -> list[torch.optim.Optimizer]:
    """Muon for the weight matrices inside the model's `blocks`, and AdamW for the rest.

    Its `heads` can have a rate of their own.
    """
    inner: list[Tensor] = []
    heads: list[Tensor] = []
    outer: list[Tensor] = []
    for name, value in model.named_parameters():
        if "blocks." in name and value.ndim == 2:
            inner.append(value)
        else:
            (heads if name.startswith("heads.") else outer).append(value)
    groups: list[dict[str, Any]] = [{"params": outer}, {"params": heads, "lr": head_lr or lr}]
    return [Muon(inner, lr, weight_decay, rows), torch.optim.AdamW(groups, lr, (0.9, 0.98), fused=True)]
