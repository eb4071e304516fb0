"""A training step whose batch is divided among CPU threads. Whole passes parallelise better than their small ops."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ...layers.dropout import use_dropout_seed
from ...layers.threads import count_workers, map_in_threads

PARTS = "parts"
"""The only key of a divided batch. Its value lists the batch of each part."""

_MIN_PART_ROWS = 2


def count_batch_parts(model: Any, args: Any) -> int:
    """Return 1 unless one CPU process trains an encoder that declares itself safe to run concurrently."""
    is_supported = getattr(model.network.encoder, "runs_concurrently", False) and model.words.backbone is None
    is_plain_run = args.device.type == "cpu" and args.world_size == 1 and not (args.bf16 or args.torch_compile)
    return count_workers(args.train_batch_size // _MIN_PART_ROWS) if is_supported and is_plain_run else 1


def accumulate_gradients(compute_loss: Callable[[Any], Tensor], parts: Sequence[Any], model: nn.Module) -> Tensor:
    """Add the gradient of the parts' summed loss to the model's, and return that loss.

    Each part has its own dropout seed, and the gradients are added in order, so the result is reproducible.
    """
    parameters = [weight for weight in model.parameters() if weight.requires_grad]

    def differentiate_part(job: tuple[Any, int]) -> tuple[Tensor, Sequence[Tensor | None]]:
        part, seed = job
        with use_dropout_seed(seed):
            loss = compute_loss(part)
        return loss.detach(), torch.autograd.grad(loss, parameters, allow_unused=True)

    jobs, total = list(zip(parts, torch.randint(1 << 62, [len(parts)]).tolist(), strict=True)), torch.zeros(())
    for loss, gradients in list(map_in_threads(differentiate_part, jobs)):
        total += loss
        for weight, gradient in zip(parameters, gradients, strict=True):
            if gradient is not None:
                weight.grad = gradient.contiguous() if weight.grad is None else weight.grad + gradient
    return total
