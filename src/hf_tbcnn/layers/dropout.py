"""Dropout with precomputed masks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import torch
from torch import Tensor, nn

_OFFSET_COUNT = 1 << 18
_GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


class Dropout(nn.Dropout):
    """On a CPU, slices each mask from a fixed pattern at a random offset, which is faster than sampling it."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not 0 < self.p < 1 or values.device.type != "cpu":
            return super().forward(values)
        offset, size = int(torch.randint(_OFFSET_COUNT, (), generator=_GENERATOR.get())), values.numel()
        pattern = _create_pattern(self.p, values.dtype, 1 << (size + _OFFSET_COUNT).bit_length())
        return values * pattern[offset : offset + size].view(values.shape)


@contextmanager
def use_dropout_seed(seed: int) -> Iterator[None]:
    """Give this thread's `Dropout` layers their own generator, so that other threads do not change their masks."""
    token = _GENERATOR.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _GENERATOR.reset(token)


@cache
def _create_pattern(rate: float, dtype: torch.dtype, length: int) -> Tensor:
    with torch.inference_mode(False):
        mask = torch.rand(length, generator=torch.Generator().manual_seed(length)) >= rate
        return mask.to(dtype) / (1 - rate)
