"""The network of the built-in constituency parser."""

import numpy as np
import torch
from torch import Tensor, nn

from ..layers.linear import Dense
from ..layers.single_file import SingleFileModule
from .chart import find_best_spans
from .trees import Tree

_WIDTH_COUNT = 32


class SpanScorer(SingleFileModule):
    """A biaffine span scorer over a word encoder's states, with classifiers for phrase labels and tags.

    Args:
        bias: added to each span's score in decoding. It trades bracket precision for recall.
    """

    def __init__(self, input_size: int, span_size: int, labels: list[str], tags: list[str], bias: float = 0.0) -> None:
        super().__init__()
        self.settings = {"input_size": input_size, "span_size": span_size, "labels": labels, "tags": tags, "bias": bias}
        self.label_names, self.tag_names = np.array(labels, object), np.array(tags, object)
        self.boundaries = Dense(2 * input_size, 2 * span_size)
        self.affinity = Dense(span_size, span_size)
        self.opening = nn.Linear(span_size, 1)
        self.widths = nn.Parameter(torch.full((_WIDTH_COUNT,), -2.0))
        self.labeller = nn.Linear(3 * span_size, len(labels))
        self.tagger = nn.Linear(input_size, len(tags))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return (sentences, gaps, gaps) span scores, and the start and end embeddings of each gap between words."""
        gaps = torch.cat([states[:, :-1], states[:, 1:]], -1)
        starts, ends = nn.functional.leaky_relu(self.boundaries(gaps), 0.1).chunk(2, -1)
        positions = torch.arange(gaps.shape[1], device=gaps.device)
        width = (positions - positions[:, None]).clamp(0, _WIDTH_COUNT - 1)
        return (self.affinity(starts) @ ends.mT + self.opening(starts)).float() + self.widths[width], starts, ends

    def compute_label_logits(self, starts: Tensor, ends: Tensor, spans: Tensor) -> Tensor:
        start, end = starts[spans[:, 0], spans[:, 1]], ends[spans[:, 0], spans[:, 2]]
        return self.labeller(torch.cat([start, end, start * end], 1))

    def decode_trees(self, states: Tensor, lengths: list[int]) -> list[Tree]:
        scores, starts, ends = self(states)
        spans = find_best_spans((scores + self.settings["bias"]).cpu().numpy(), np.array(lengths))
        label_logits = self.compute_label_logits(starts, ends, torch.from_numpy(spans).to(states.device))
        labels = self.label_names[label_logits.float().cpu().numpy().argmax(1)]
        tags = self.tag_names[self.tagger(states[:, 1:]).float().cpu().numpy().argmax(2)].tolist()
        phrases = list(zip(spans[:, 1].tolist(), spans[:, 2].tolist(), labels.tolist(), strict=True))
        bounds = np.searchsorted(spans[:, 0], np.arange(len(lengths) + 1))
        return [Tree(phrases[bounds[row] : bounds[row + 1]], tags[row][:length]) for row, length in enumerate(lengths)]
