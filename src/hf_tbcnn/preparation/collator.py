"""`TreeCNNCollator`: from prepared rows to a packed batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import BatchFeature

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..features.examples import Examples
from ..processing_tbcnn import TreeCNNProcessor
from .prepare import check_fingerprints, compute_fingerprint, create_codec
from .rows import Row, to_list

AUGMENTATION_SEED = "augmentation_seed"
"""If the first row has this key, the batch is augmented. `TreeCNNTrainer` adds it to training rows."""


class DecodedRows(NamedTuple):
    examples: Examples
    targets: Any  # None if the rows are unlabelled


class TreeCNNCollator:
    """Packs any list of rows from `prepare_dataset`. It holds no data.

    Args:
        processor, config: those that the rows were prepared with.
        negative_share: for documents, the fraction of unrelated pairs that an augmented batch keeps.

    Example:
        >>> batch = TreeCNNCollator(processor, model.config)([train[0], train[5]])
        >>> loss = model(**batch).loss
    """

    def __init__(self, processor: TreeCNNProcessor, config: TreeCNNConfig, negative_share: float = 1.0) -> None:
        if not isinstance(negative_share, int | float) or not 0 < negative_share <= 1:
            raise InputError(f"negative_share must be in (0, 1], got {negative_share!r:.40}.")
        self.negative_share = negative_share
        self._fingerprint = compute_fingerprint(processor, config)
        self._codec = create_codec(processor.copy_without_weights(), config)  # data loader workers unpickle it

    def __call__(self, rows: Sequence[Row]) -> BatchFeature:
        """Return the arguments of the model's `forward`, including `labels` if the rows are labelled."""
        decoded = self.decode_rows(rows)
        return self.pack_rows(decoded, np.arange(len(rows)), rows[0].get(AUGMENTATION_SEED))

    def decode_rows(self, rows: Sequence[Row]) -> DecodedRows:
        """The first step of a call. A dataset that fits in memory can be decoded once for all its batches."""
        if not rows or "arrays" not in rows[0]:
            raise InputError(
                "the collator takes rows of prepare_dataset. With Trainer, set remove_unused_columns=False."
            )
        if not isinstance(rows[0]["length"], int):
            rows = [{name: to_list(cell) for name, cell in row.items()} for row in rows]
        check_fingerprints((row["fingerprint"] for row in rows), self._fingerprint)
        examples, is_labelled = self._codec.decode_rows(rows), all(row["labels"] is not None for row in rows)
        return DecodedRows(examples, self._codec.decode_targets(rows) if is_labelled else None)

    def pack_rows(self, decoded: DecodedRows, indices: np.ndarray, seed: Sequence[int] | None) -> BatchFeature:
        """The second step of a call: pack the rows at `indices`. With a `seed`, the batch is augmented."""
        if decoded.targets is None:
            return decoded.examples.pack(indices)
        generator = None if seed is None else np.random.default_rng(seed)
        batch = self._codec.pack_labelled(decoded.examples, decoded.targets, indices, generator, self.negative_share)
        if generator is not None and self._codec.config.piece_dropout:
            batch["window_ids"] = self._mask_pieces(batch["window_ids"], generator)
        return batch

    def _mask_pieces(self, pieces: torch.Tensor, generator: np.random.Generator) -> torch.Tensor:
        """Replace a fraction of the non-special pieces by the mask token, or else by the unknown token."""
        tokenizer = self._codec.processor.tokenizer
        is_masked = generator.random(pieces.shape) < self._codec.config.piece_dropout
        is_masked &= ~np.isin(pieces, tokenizer.all_special_ids)
        mask_id = self._codec.unknown_piece if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        return pieces.masked_fill(torch.from_numpy(is_masked), mask_id)
