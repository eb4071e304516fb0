"""The network that maps a word encoder's states to mentions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..layers.single_file import SingleFileModule
from .mentions import TypedSpan

_HIDDEN_SIZE = 128


class TaggerHead(SingleFileModule):
    """A BIO tagger. Tag 0 is outside a mention, 2k + 1 begins a mention of type k, and 2k + 2 continues it.

    Args:
        hidden_types: types that the tagger tells apart from the others, but does not report.
        known_names: the entries of `KnownNames`.
        gender_axis: that of `GenderGuesser`, in the space of the encoder's piece vectors.
        encoder_fingerprint: for the bundled tagger, that of the encoder whose states it reads.
    """

    def __init__(
        self,
        input_size: int,
        types: list[str],
        hidden_types: Sequence[str] = (),
        known_names: Sequence[Sequence] = (),
        gender_axis: Sequence[float] = (),
        encoder_fingerprint: str = "",
    ) -> None:
        super().__init__()
        self.settings = {"input_size": input_size, "types": types, "hidden_types": hidden_types}
        self.settings |= {
            "known_names": known_names,
            "gender_axis": gender_axis,
            "encoder_fingerprint": encoder_fingerprint,
        }
        self.types, self.hidden_types = types, frozenset(hidden_types)
        self.hidden = nn.Linear(input_size, _HIDDEN_SIZE)
        self.classifier = nn.Linear(_HIDDEN_SIZE, 2 * len(types) + 1)
        tags = np.arange(2 * len(types) + 1)
        is_continuation = (tags > 0) & (tags % 2 == 0)
        self._transition_scores = (is_continuation & ((tags[:, None] + 1) // 2 != tags // 2)) * np.float32(-1e4)

    def forward(self, states: Tensor) -> Tensor:
        """Map the encoder's states to (sentences, padded length - 1, tags) logits."""
        return self.classifier(self.hidden(states[:, 1:]).relu())

    def compute_loss(self, states: Tensor, allowed_tags: list[list[int]]) -> Tensor:
        """Return the summed negative log-probability of the tags that each word's bit mask allows."""
        logits = self(states).float()
        masks = np.full(logits.shape[:2], -1, object if logits.shape[2] > 62 else np.int64)
        for row, sentence_masks in enumerate(allowed_tags):
            masks[row, : len(sentence_masks)] = sentence_masks
        is_excluded = torch.from_numpy((masks[:, :, None] >> np.arange(logits.shape[2]).astype(masks.dtype)) & 1 == 0)
        return -logits.log_softmax(2).masked_fill(is_excluded.to(logits.device), -torch.inf).logsumexp(2).sum()

    def decode_spans(self, states: Tensor, lengths: list[int]) -> list[list[TypedSpan]]:
        """Return the word spans of the mentions in each sentence."""
        scores = self(states).float().cpu().numpy()
        scores[..., 0][np.arange(scores.shape[1]) >= np.array(lengths)[:, None]] = 1e3
        tags = scores.argmax(2)
        is_invalid = self._transition_scores[np.pad(tags, ((0, 0), (1, 0)))[:, :-1], tags].any(1)
        if is_invalid.any():
            tags[is_invalid] = self._decode_viterbi(scores[is_invalid])
        return list(map(self._collect_spans, tags.tolist()))

    def _collect_spans(self, tags: list[int]) -> list[TypedSpan]:
        spans = []
        for word, tag in enumerate(tags):
            if tag % 2:
                spans.append(TypedSpan(word, word + 1, self.types[tag // 2]))
            elif tag:
                spans[-1] = spans[-1]._replace(end=word + 1)
        return spans

    def _decode_viterbi(self, scores: np.ndarray) -> np.ndarray:
        """Return the best tag sequences in which each continuation follows a tag of its own type."""
        totals, backpointers = scores[:, 0] + self._transition_scores[0], []
        for step in range(1, scores.shape[1]):
            candidates = totals[:, :, None] + self._transition_scores
            backpointers.append(candidates.argmax(1))
            totals = candidates.max(1) + scores[:, step]
        tags, rows = [totals.argmax(1)], np.arange(len(scores))
        for previous in reversed(backpointers):
            tags.append(previous[rows, tags[-1]])
        return np.stack(tags[::-1], 1)
