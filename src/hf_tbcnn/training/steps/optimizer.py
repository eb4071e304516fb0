"""AdamW with orthogonalised updates for the hidden matrices."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from ...layers.linear import Dense

_MAX_BLOCK_SIZE, _ITERATION_COUNT = 256, 4


class MuonAdamW(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for parameter groups with `orthogonal=True`, and AdamW for the others.

    `torch.optim.Muon` takes matrices only, one at a time, and always multiplies in bfloat16, which many CPUs emulate.
    """

    def __init__(self, groups: list[dict[str, Any]], precision: torch.dtype, **options: Any) -> None:
        super().__init__(groups, **options)
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if group.get("orthogonal"):
                self._apply_muon_update(group)
        super().step()

    def _apply_muon_update(self, group: dict[str, Any], momentum: float = 0.95) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                average = self.state[weight].setdefault("average", torch.zeros_like(weight))
                self.state[weight].setdefault("step", torch.zeros(()))  # AdamW expects one when it loads a state
                update = weight.grad.lerp(average.lerp_(weight.grad, 1 - momentum), momentum)
                for block, block_update in zip(_split_blocks(weight), _split_blocks(update), strict=True):
                    by_shape[block.shape].append((block, block_update))
                weight.grad = None  # so that AdamW skips it
        for shape, members in by_shape.items():
            updates = _orthogonalize(torch.stack([update for _, update in members]).to(self.precision))
            for (weight, _), update in zip(members, updates, strict=True):
                # This scale matches the RMS of an AdamW update, so that both can use one learning rate.
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update, alpha=group["lr"] * 0.2 * shape[1] ** 0.5
                )


def _split_blocks(matrix: Tensor) -> list[Tensor]:
    """Return wide views of `matrix`. Orthogonalisation is cubic in the shorter side, so a large matrix is quartered."""
    blocks = matrix.chunk(4) if min(matrix.shape) > _MAX_BLOCK_SIZE else [matrix]
    return [block if block.shape[0] <= block.shape[1] else block.T for block in blocks]


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Apply Newton-Schulz iterations, which move the singular values of each wide matrix towards 1."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATION_COUNT):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices


def add_muon(optimizer: torch.optim.AdamW, network: Any, precision: torch.dtype) -> MuonAdamW:
    """Return an optimizer with the same groups that uses Muon for the hidden matrices of `network`."""
    layers = (layer for layer in network.modules() if isinstance(layer, Dense) and layer is not network.classifier)
    split_parameter_groups(optimizer, {layer.weight for layer in layers}, orthogonal=True)
    return MuonAdamW(optimizer.param_groups, precision, fused=optimizer.defaults["fused"])


def split_parameter_groups(optimizer: torch.optim.Optimizer, parameters: set[Tensor], **settings: Any) -> None:
    """Move `parameters` into new groups with `settings`."""
    for group in list(optimizer.param_groups):
        if moved := [weight for weight in group["params"] if weight in parameters]:
            group["params"] = [weight for weight in group["params"] if weight not in parameters]
            optimizer.add_param_group({**group, "params": moved, **settings})
