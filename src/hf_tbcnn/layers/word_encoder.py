"""The pretrained word encoder that the built-in parser, the tagger and the relation network share."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ..core.normalization import WORD_SHAPE_COUNT, get_word_shape, unescape_word
from .single_file import SingleFileModule
from .threads import map_in_threads

ENCODER_FILE = "encoder.safetensors"

_SUFFIX_BUCKETS = 4096
_LENGTH_STEP = 4
_WORDS_PER_BATCH = {"cpu": 3000, "cuda": 100_000}
_MAX_SHARED_SENTENCES = 5000
_MAX_CACHED_WORDS = 200_000


def get_padded_length(word_count: int) -> int:
    """Return a length that depends only on the sentence, so that its encoding is independent of the batch."""
    return -(-(word_count + 2) // _LENGTH_STEP) * _LENGTH_STEP


def batch_by_length(lengths: Sequence[int], words_per_batch: int) -> Iterator[list[int]]:
    """Yield batches of sentence indices, each with one padded length."""
    groups = defaultdict(list)
    for index, length in enumerate(lengths):
        groups[get_padded_length(length)].append(index)
    for length, group in groups.items():
        batch_size = max(1, words_per_batch // length)
        yield from (group[start : start + batch_size] for start in range(0, len(group), batch_size))


class _WordFeatures(NamedTuple):
    pieces: list[int]
    suffix: int
    shape: int


class BiLSTMWordEncoder(SingleFileModule):
    """A residual BiLSTM over word pieces, suffixes and word shapes.

    Args:
        tokenizer: a serialised `tokenizers.Tokenizer`.
        context_size: the size of the context vectors, a projection of the states that relation networks read.
    """

    def __init__(
        self,
        tokenizer: str,
        piece_size: int,
        hidden_size: int,
        layers: int,
        dropout: float = 0.0,
        context_size: int = 0,
    ) -> None:
        super().__init__()
        self.settings = {"tokenizer": tokenizer, "piece_size": piece_size, "hidden_size": hidden_size, "layers": layers}
        self.settings |= {"dropout": dropout, "context_size": context_size}
        self.tokenizer = Tokenizer.from_str(tokenizer)
        self.output_size, self.context_size = 2 * hidden_size, context_size
        self.pieces = nn.EmbeddingBag.from_pretrained(torch.zeros(self.tokenizer.get_vocab_size(), piece_size))
        self.suffixes = nn.Embedding(_SUFFIX_BUCKETS, 24)
        self.shapes = nn.Embedding(WORD_SHAPE_COUNT, 8)
        input_sizes = [piece_size + 32] + [self.output_size] * (layers - 1)
        self.layers = nn.ModuleList(nn.LSTM(size, hidden_size, bidirectional=True) for size in input_sizes)
        self.dropout = nn.Dropout(dropout)
        self.context = nn.Linear(self.output_size, context_size) if context_size else None
        self._feature_cache: dict[str, _WordFeatures] = {}
        self._shared_states: dict[tuple[str, ...], Tensor] | None = None

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Encode sentences of one padded length as (sentences, padded length, output_size). Word i is at i + 1."""
        word_ids = {"[CLS]": 0, "[SEP]": 1}
        grid = np.ones((get_padded_length(len(sentences[0])), len(sentences)), np.int64)
        grid[0] = 0
        for column, words in enumerate(sentences):
            grid[1 : len(words) + 1, column] = [word_ids.setdefault(word, len(word_ids)) for word in words]
        states = nn.functional.embedding(torch.from_numpy(grid).to(self.device), self._embed_words(list(word_ids)))
        for depth, layer in enumerate(self.layers):
            output = layer(self.dropout(states))[0]
            states = states + output if depth else output
        return self.dropout(states).transpose(0, 1)

    def project_context(self, states: Tensor) -> Tensor:
        """Map states to context vectors of zero mean and unit variance."""
        assert self.context is not None
        return nn.functional.layer_norm(self.context(states), [self.context_size])

    def compute_context_vectors(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return a half-precision (words, context_size) array for the words of all sentences."""

        def project_batch(states: Tensor, lengths: list[int]) -> list[np.ndarray]:
            vectors = self.project_context(states).half().cpu().numpy()
            return [vectors[row, 1 : length + 1] for row, length in enumerate(lengths)]

        return np.concatenate(
            [np.zeros((0, self.context_size), np.float16), *self.map_sentences(project_batch, sentences)]
        )

    def map_sentences[Result](
        self, function: Callable[[Tensor, list[int]], list[Result]], sentences: Sequence[Sequence[str]]
    ) -> list[Result]:
        """Apply `function` to the states and word counts of each batch, and return its results in input order."""

        @torch.inference_mode()
        def process_batch(indices: list[int]) -> list[Result]:
            batch = [tuple(sentences[index]) for index in indices]
            return function(self._get_states(batch), list(map(len, batch)))

        batch_size = _WORDS_PER_BATCH.get(self.device.type, _WORDS_PER_BATCH["cpu"])
        batches = list(batch_by_length(list(map(len, sentences)), batch_size))
        outputs = map_in_threads(process_batch, batches)
        results = dict(zip(chain.from_iterable(batches), chain.from_iterable(outputs), strict=True))
        return [results[index] for index in range(len(sentences))]

    @contextmanager
    def share_states(self) -> Iterator[None]:
        """Within the block, `map_sentences` encodes a sentence once, however many heads read it."""
        previous = self._shared_states
        self._shared_states = {} if previous is None else previous
        try:
            yield
        finally:
            if previous is None:
                self._shared_states = None

    def __getstate__(self) -> dict[str, Any]:
        """Omit the caches, and the fingerprint, since a copy may be trained."""
        state = {name: value for name, value in self.__dict__.items() if name != "fingerprint"}
        return {**state, "_feature_cache": {}, "_shared_states": None}

    def _get_states(self, sentences: list[tuple[str, ...]]) -> Tensor:
        shared = self._shared_states
        if shared is None:
            return self(sentences)
        missing = [words for words in sentences if words not in shared]
        encoded = dict(zip(missing, self(missing), strict=True)) if missing else {}
        if len(shared) < _MAX_SHARED_SENTENCES:
            shared.update(encoded)
        return torch.stack([encoded[words] if words in encoded else shared[words] for words in sentences])

    def _embed_words(self, words: list[str]) -> Tensor:
        if len(self._feature_cache) > _MAX_CACHED_WORDS:
            self._feature_cache = {}
        cache = self._feature_cache  # another thread may replace the attribute
        new_words = [word for word in words if word not in cache]
        forms = [unescape_word(word) for word in new_words]
        encodings = self.tokenizer.encode_batch_fast(forms, add_special_tokens=False)
        for word, form, encoding in zip(new_words, forms, encodings, strict=True):
            suffix = zlib.crc32(form[-3:].lower().encode()) % _SUFFIX_BUCKETS
            cache[word] = _WordFeatures(encoding.ids, suffix, get_word_shape(form))
        pieces, suffixes, shapes = zip(*(cache[word] for word in words), strict=True)
        columns = list(chain.from_iterable(pieces)), np.cumsum([0, *map(len, pieces[:-1])]), suffixes, shapes
        piece_ids, offsets, suffix_ids, shape_ids = (torch.from_numpy(np.array(ids)).to(self.device) for ids in columns)
        return torch.cat([self.pieces(piece_ids, offsets), self.suffixes(suffix_ids), self.shapes(shape_ids)], 1)
