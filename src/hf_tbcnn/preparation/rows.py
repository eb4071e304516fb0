"""The interface of a task's prepared rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset, Features, List, Value
from transformers import BatchFeature

from ..configuration_tbcnn import TreeCNNConfig
from ..core.documents import Document
from ..core.ragged import Ragged
from ..features.examples import Examples
from ..processing_tbcnn import TreeCNNProcessor

Row = Mapping[str, Any]
Columns = dict[str, Sequence[Any]]

PREPARED_FEATURES = Features(
    {
        "source_rows": List(Value("int32")),  # the rows of the input dataset
        "labels": List(List(Value("int32"))),  # see the task's codec
        "unlabelled_ids": List(Value("int32")),  # the relations whose absence from `labels` is not a negative label
        "unscored_relations": List(Value("string")),  # of the gold facts that the model cannot predict
        "length": Value("int32"),  # the relative cost of the row
        "sentence_hashes": List(Value("uint32")),  # for batching bags that share a sentence
        "sentences": List(Value("binary")),
        "arrays": Value("binary"),
        "references": Value("string"),  # JSON for document-level metrics
        "fingerprint": Value("string"),  # of the processor and the label set
    }
)


def to_list(cell: Any) -> Any:
    """Convert a cell of a dataset with NumPy or torch formatting to nested lists."""
    if isinstance(cell, np.ndarray | torch.Tensor):
        cell = cell.tolist()
    return list(map(to_list, cell)) if isinstance(cell, list) else cell


def add_unlabelled_mask(batch: BatchFeature, unlabelled_ids: Ragged, pair_counts: np.ndarray, label_count: int) -> None:
    """Add the model's `ignore_mask` input, if any row of the batch is partly labelled."""
    if len(unlabelled_ids.values):
        batch["ignore_mask"] = torch.from_numpy(create_unlabelled_mask(unlabelled_ids, pair_counts, label_count))


def create_unlabelled_mask(unlabelled_ids: Ragged, pair_counts: np.ndarray, label_count: int) -> np.ndarray:
    """Expand each row's relation ids to a (pairs, relations) mask."""
    mask = np.zeros((len(unlabelled_ids), label_count), bool)
    mask[unlabelled_ids.row_ids, unlabelled_ids.values] = True
    return mask.repeat(pair_counts, 0)


class RowCodec(ABC):
    """Converts a task's documents to prepared rows, and rows to examples and batches."""

    def __init__(self, processor: TreeCNNProcessor, config: TreeCNNConfig) -> None:
        self.processor, self.config = processor, config
        self.window_format, self.unknown_piece = processor.window_format, processor.tokenizer.unk_token_id or 0
        self.default_labelled_relations: list[str] | None = None

    def find_unlabelled_ids(self, document: Document) -> list[int]:
        """Return the model's relations that `document` is not labelled for."""
        labelled = document.get("labelled_relations")
        if (labelled := self.default_labelled_relations if labelled is None else labelled) is None:
            return []
        return [index for label, index in self.config.label2id.items() if index and label not in labelled]

    @abstractmethod
    def encode_documents(self, documents: Iterable[tuple[int, Document]]) -> Iterator[Columns]:
        """Yield batches of rows, without `fingerprint`, for (source row, document) tuples."""

    @abstractmethod
    def decode_rows(self, rows: Sequence[Row]) -> Examples:
        """Return one example per row."""

    @abstractmethod
    def decode_targets(self, rows: Sequence[Row]) -> Any:
        """Return the labels of labelled rows, in the form that `pack_labelled` takes."""

    @abstractmethod
    def pack_labelled(
        self,
        examples: Any,
        targets: Any,
        indices: np.ndarray,
        generator: np.random.Generator | None,
        negative_share: float,
    ) -> BatchFeature:
        """Return the batch of the examples at `indices` with their labels. With a `generator`, it is augmented."""

    @abstractmethod
    def create_shuffler(self, dataset: Dataset) -> Callable[[np.random.Generator, int], np.ndarray]:
        """Return a function of a random generator and a batch size that gives an epoch's row order."""

    def create_loss_weigher(self, dataset: Dataset, negative_share: float) -> Callable[[Mapping[str, Any]], float]:
        """Return a function that gives the factor on a batch's mean loss, which corrects for the row order."""
        return lambda batch: 1.0
