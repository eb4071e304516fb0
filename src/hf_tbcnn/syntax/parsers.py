"""The parser interface, and the parsers that need no other library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from ..core.directories import get_bundled_directory
from ..core.documents import Document
from ..core.errors import InputError
from ..core.memory import pause_garbage_collection
from ..layers.single_file import read_module_file
from ..layers.word_encoder import ENCODER_FILE, BiLSTMWordEncoder
from ..text.splitting import Segmentation, split_document
from .given_trees import read_given_trees
from .span_parser import SpanScorer
from .trees import UNTAGGED, Tree, create_tree, join_trees

Sentences = Sequence[Sequence[str]]

PARSER_FILE = "parser.safetensors"
_CLAUSE_ENDS = {".", ";", ":", ",", "!", "?", "。", "；", "，"}


class Parser(ABC):
    """Parses lists of words into trees.

    Attributes:
        name: the value of `--parser`, which a checkpoint records.
        fingerprint: changes whenever the trees might. The output of a parser without one is not cached.
        max_words: a longer sentence is parsed in chunks, which bounds time and memory.
    """

    name: str
    fingerprint: str | None = None
    max_words: int = 200

    def split_document(self, document: Document) -> Segmentation:
        return split_document(document)

    def analyze_document(self, document: Document) -> tuple[Segmentation, list[Tree] | None]:
        """Return the segmentation, and the trees if they come with the document."""
        return self.split_document(document), None

    @pause_garbage_collection()
    def parse(self, sentences: Sentences) -> list[Tree]:
        chunks = [list(self._split_into_chunks(words)) for words in sentences]
        trees = iter(self._parse_chunks([chunk for sentence_chunks in chunks for chunk in sentence_chunks]))
        return [join_trees([next(trees) for _ in sentence_chunks]) for sentence_chunks in chunks]

    @abstractmethod
    def _parse_chunks(self, sentences: Sentences) -> list[Tree]:
        """Parse sentences of 1 to `max_words` words."""

    def _split_into_chunks(self, words: Sequence[str]) -> Iterator[Sequence[str]]:
        start = 0
        while len(words) - start > self.max_words:
            ends = range(start + self.max_words, start + self.max_words // 2, -1)
            end = next((end for end in ends if words[end - 1] in _CLAUSE_ENDS), ends[0])
            yield words[start:end]
            start = end
        if words:
            yield words[start:]


class BuiltinParser(Parser):
    """The bundled English parser. Each checkpoint contains its own copy of the weights."""

    name = "builtin"

    def __init__(self, encoder: BiLSTMWordEncoder, scorer: SpanScorer) -> None:
        self.encoder, self.scorer = encoder, scorer

    @classmethod
    def load(cls, find_file: Callable[[str], Path] | None = None) -> Self:
        """Load the files whose paths `find_file` gives. By default, the bundled ones."""
        find_file = find_file or get_bundled_directory("The built-in parser").joinpath
        settings, weights = read_module_file(find_file(PARSER_FILE))
        if "reader" not in settings:
            return cls(BiLSTMWordEncoder.load(find_file(ENCODER_FILE)), SpanScorer.from_weights(settings, weights))
        # In the checkpoints of version 0.1.0, one file holds both modules.
        parts: dict[str, dict[str, torch.Tensor]] = {"reader": {}, "scorer": {}}
        for name, weight in weights.items():
            part, _, part_name = name.partition(".")
            parts[part][part_name] = weight
        encoder = BiLSTMWordEncoder.from_weights(settings["reader"], parts["reader"])
        scorer_settings = {"input_size": encoder.output_size, **settings["scorer"], "bias": settings["bias"]}
        return cls(encoder, SpanScorer.from_weights(scorer_settings, parts["scorer"]))

    @property
    def fingerprint(self) -> str:  # type: ignore[override]
        return self.encoder.fingerprint + self.scorer.fingerprint

    def save_weights(self, directory: Path) -> None:
        (directory / ENCODER_FILE).write_bytes(self._encoder_file_content)
        (directory / PARSER_FILE).write_bytes(self.scorer.to_bytes())

    @cached_property
    def _encoder_file_content(self) -> bytes:
        """The encoder is frozen, and training saves it with every checkpoint."""
        return self.encoder.to_bytes()

    def _parse_chunks(self, sentences: Sentences) -> list[Tree]:
        return self.encoder.map_sentences(self.scorer.decode_trees, sentences)


class NoParser(Parser):
    """Produces flat trees, so that the network reads single words."""

    name = "none"

    def parse(self, sentences: Sentences) -> list[Tree]:
        return self._parse_chunks(sentences)

    def _parse_chunks(self, sentences: Sentences) -> list[Tree]:
        return [create_tree([], [UNTAGGED] * len(words)) for words in sentences]


class GivenTrees(Parser):
    """Reads the bracketed trees that come with each document."""

    name = "given"

    def split_document(self, document: Document) -> Segmentation:
        return read_given_trees(document)[0]

    def analyze_document(self, document: Document) -> tuple[Segmentation, list[Tree]]:
        return read_given_trees(document)

    def _parse_chunks(self, sentences: Sentences) -> list[Tree]:
        if sentences:
            raise InputError("the parser 'given' only reads trees that come with the text. Choose another parser.")
        return []
