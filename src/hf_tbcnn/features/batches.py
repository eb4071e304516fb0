"""The tensors that the processor passes to the model.

All tensors are packed: sequences are concatenated, and a `*_counts` tensor holds their lengths.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from ..core.errors import InputError
from ..layers.segments import Segments, scatter_sum

MAX_ENTITY_RANKS = 48


class Items(NamedTuple):
    """The elements of a tree cut: mentions, constituents and single words. Each field is (items,)."""

    phrases: Tensor  # the row of the table of phrase vectors
    categories: Tensor  # the hashed constituent label or part-of-speech tag; 0 for a mention
    depths: Tensor  # the number of ancestors
    joint_depths: Tensor  # the number of ancestors shared with the previous item
    types: Tensor  # the entity type of a mention

    def select(self, indices: Tensor) -> "Items":
        return Items(*(field.index_select(0, indices) for field in self))


@dataclass
class TextBatch:
    """Distinct sentences, and the item sequences that are cut from them."""

    input_ids: Tensor  # (pieces,) of the forms: the distinct words or, with a backbone or context, all words
    piece_counts: Tensor  # (forms,)
    form_shapes: Tensor  # (forms,) letter case and digits
    window_ids: Tensor  # (windows, length) the backbone's input; empty without a backbone
    window_mask: Tensor  # (windows, length)
    piece_positions: Tensor  # (pieces,) indices into the flattened windows
    word_forms: Tensor  # (words,)
    word_contexts: Tensor  # (words, context_size) half-precision context vectors; empty if they are not used
    word_counts: Tensor  # (sentences,)
    phrase_starts: Tensor  # (phrases,) the first word of each distinct item
    phrase_lengths: Tensor  # (phrases,)
    item_phrases: Tensor  # this and the next four: see `Items`
    item_categories: Tensor
    item_depths: Tensor
    item_joint_depths: Tensor
    item_types: Tensor
    item_counts: Tensor  # (sequences,)
    pairs: Tensor  # (pairs, 3) the input, head entity and tail entity of each row of the logits

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Any]) -> Self:
        """Select this class's fields from the arguments of the model's `forward`."""
        tensors: dict[str, Any] = {name: inputs.get(name) for name in cls.__dataclass_fields__}
        if missing := [name for name, tensor in tensors.items() if tensor is None]:
            raise InputError(f"the input {missing[0]} is missing. Pass the output of a processor for the model's task.")
        return cls(**tensors)

    @property
    def items(self) -> Items:
        return Items(self.item_phrases, self.item_categories, self.item_depths, self.item_joint_depths, self.item_types)

    @cached_property
    def item_segments(self) -> Segments:
        return Segments(self.item_counts)

    @cached_property
    def word_segments(self) -> Segments:
        return Segments(self.word_counts)


@dataclass
class BagBatch(TextBatch):
    """A row is one sentence with one entity pair. Each row has its own item sequence."""

    brackets: Tensor  # (brackets, 2) the word span of each phrase in its sentence, in pre-order
    bracket_counts: Tensor  # (sentences,)
    row_sentences: Tensor  # (rows,)
    row_spans: Tensor  # (rows, 2, 2) the word spans of head and tail in the sentence
    row_items: Tensor  # (rows, 2) the positions of head and tail in the item sequence
    row_counts: Tensor  # (pairs,)


@dataclass
class PassageBatch(TextBatch):
    """Each sentence has one item sequence, which all pairs share. A link is an ordered entity pair with a path."""

    sentence_counts: Tensor  # (passages,)
    entity_counts: Tensor  # (passages,) entities are in order of first mention
    mention_entities: Tensor  # (mentions,)
    mention_sentences: Tensor  # (mentions,)
    mention_positions: Tensor  # (mentions,) in the sentence's item sequence
    link_heads: Tensor  # (links,) entities
    link_tails: Tensor  # (links,)
    link_name_overlaps: Tensor  # (links,)
    path_counts: Tensor  # (links,)
    path_heads: Tensor  # (paths,) mentions
    path_tails: Tensor  # (paths,)
    path_kinds: Tensor  # (paths,) bit masks
    path_lengths: Tensor  # (paths,)
    path_sentences: Tensor  # (sum of path_lengths,)
    scored_links: Tensor  # (pairs,)

    @cached_property
    def sentence_segments(self) -> Segments:
        return Segments(self.sentence_counts)

    @cached_property
    def entity_segments(self) -> Segments:
        return Segments(self.entity_counts)

    @cached_property
    def path_segments(self) -> Segments:
        return Segments(self.path_counts)

    @cached_property
    def mention_items(self) -> Tensor:
        return self.item_segments.starts[self.mention_sentences] + self.mention_positions

    @cached_property
    def mention_counts(self) -> Tensor:
        """(entities,)."""
        return torch.bincount(self.mention_entities, minlength=len(self.entity_segments.segment_ids))

    @cached_property
    def mention_words(self) -> tuple[Tensor, Tensor]:
        """The first word and the length of each mention."""
        phrases = self.item_phrases[self.mention_items]
        return self.phrase_starts[phrases], self.phrase_lengths[phrases]

    @cached_property
    def link_cells(self) -> tuple[Tensor, Tensor, Tensor]:
        """The index of each link in a (passages, entities, entities) grid."""
        entities = self.entity_segments
        heads, tails = self.link_heads, self.link_tails
        return entities.segment_ids[heads], entities.positions[heads], entities.positions[tails]

    @cached_property
    def link_grid(self) -> Tensor:
        """(passages, entities, entities) link indices. An empty cell holds the number of links."""
        size, link_count = int(self.entity_counts.max()), len(self.link_heads)
        grid = self.link_heads.new_full((len(self.entity_counts), size, size), link_count)
        return grid.index_put_(self.link_cells, torch.arange(link_count, device=grid.device))

    @cached_property
    def reverse_links(self) -> Tensor:
        return self.link_grid.mT[self.link_cells]

    def average_mentions(self, values: Tensor) -> Tensor:
        """Reduce (mentions, size) to (entities, size)."""
        return scatter_sum(values, self.mention_entities, len(self.mention_counts)) / self.mention_counts[:, None]

    def compute_word_marks(self) -> list[Tensor]:
        """Return each word's entity type and entity rank, both starting at 1. Words outside mentions get 0."""
        starts, lengths = self.mention_words
        mentions, zeros = Segments(lengths), torch.zeros_like(self.word_forms)
        types = self.item_types[self.mention_items]
        ranks = self.entity_segments.positions[self.mention_entities].clamp(max=MAX_ENTITY_RANKS - 1)
        words = mentions.offset_positions(starts)
        return [
            zeros.scatter_reduce(0, words, mentions.broadcast_to_rows(marks + 1), "amax") for marks in (types, ranks)
        ]
