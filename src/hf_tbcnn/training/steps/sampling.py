"""The order in which training reads prepared rows, and the seeds of their augmentation."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from datasets import Dataset
from torch.utils.data import Sampler

from ...core.memory import pause_garbage_collection
from ...preparation.collator import AUGMENTATION_SEED, TreeCNNCollator
from .concurrency import PARTS

_MAX_DECODED_BYTES = 1 << 28
"""A smaller dataset is decoded once. A larger one is read from disk for each batch."""


class EpochSampler(Sampler[int]):
    """Yields `epoch * row_count + row`, so that the epoch reaches data loader workers along with the row."""

    def __init__(self, order_rows: Callable[[np.random.Generator], np.ndarray], row_count: int, seed: int) -> None:
        self._order_rows, self._row_count, self._seed, self._epoch = order_rows, row_count, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[int]:
        rows = self._order_rows(np.random.default_rng([self._seed, self._epoch]))
        return iter((rows + self._epoch * self._row_count).tolist())


class TrainingBatches:
    """A prepared dataset that maps the indices of `EpochSampler` to a batch, seeded by `seed` and the epoch."""

    def __init__(self, dataset: Dataset, collator: Callable[[list[Any]], Any]) -> None:
        self.dataset, self.collator, self.seed, self.part_count = dataset, collator, 0, 1
        self._rows, self._decoded = dataset.with_format(None), None
        if type(collator) is TreeCNNCollator and dataset.data.nbytes < _MAX_DECODED_BYTES:
            with pause_garbage_collection():
                self._decoded = collator.decode_rows(self._rows.to_list())

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Any:
        return self.__getitems__([index])

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if self.part_count == 1:
            return self._pack_batch(indices)
        return {
            PARTS: [self._pack_batch(part.tolist()) for part in np.array_split(indices, self.part_count) if len(part)]
        }

    def _pack_batch(self, indices: Sequence[int]) -> Any:
        rows, seed = np.array(indices) % len(self), [self.seed, indices[0]]
        if self._decoded is not None and type(self.collator) is TreeCNNCollator:
            return self.collator.pack_rows(self._decoded, rows, seed)
        first, *others = self._rows.__getitems__(rows.tolist())
        return self.collator([{**first, AUGMENTATION_SEED: seed}, *others])


def return_unchanged(batch: Any) -> Any:
    """The `collate_fn` for `TrainingBatches`. It is a module-level function, so that workers can unpickle it."""
    return batch
