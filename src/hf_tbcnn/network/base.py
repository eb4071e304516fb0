"""The interface of a task's network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..features.batches import TextBatch
from .encoders import create_encoder
from .word_vectors import FormVectors

IGNORE_INDEX = -100


class NetworkOutput(NamedTuple):
    logits: Tensor  # (pairs, relations)
    attentions: Tensor  # (rows or paths, relations)
    evidence_vectors: Tensor  # (rows or paths, encoder output size)
    loss: Tensor | None = None


class RelationNetwork(nn.Module, ABC):
    """An encoder of evidence with a pooling step, an activation and a loss.

    Attributes:
        batch_budget: the summed cost of the examples in a scoring batch. An encoder can override the task's default.
    """

    batch_class: ClassVar[type[TextBatch]]
    poolings: ClassVar[tuple[str, ...]]
    batch_budget: int

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        if config.pooling not in self.poolings:
            raise InputError(f"pooling must be one of {list(self.poolings)} for {config.task}, got {config.pooling!r}.")
        self.pooling = config.pooling
        self.encoder = create_encoder(config)

    @abstractmethod
    def forward(self, forms: FormVectors, batch: Any, targets: Mapping[str, Any]) -> NetworkOutput:
        """Score the batch. `targets` holds the label arguments of the model's `forward`; only the loss uses them."""

    @staticmethod
    @abstractmethod
    def compute_scores(logits: Tensor) -> Tensor:
        """Map logits to [0, 1]."""

    @abstractmethod
    def compute_multi_hot_loss(self, logits: Tensor, labels: Tensor, unlabelled: Tensor | None = None) -> Tensor:
        """Return the mean loss per pair. In (pairs, relations) `labels`, a zero is a negative unless `unlabelled`."""

    @abstractmethod
    def to_multi_hot(self, labels: Tensor) -> Tensor:
        """Convert the model's `labels` argument to a boolean (pairs, relations) matrix."""

    def create_probe_inputs(self, inputs: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        """Return unlabelled inputs that score as many pairs as they can, and the output rows of the given pairs."""
        rows = torch.arange(len(inputs["pairs"]), device=inputs["pairs"].device)
        return {name: inputs[name] for name in self.batch_class.__dataclass_fields__}, rows

    def align_logits(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return `logits` in the layout of `labels`."""
        return logits
