"""The batch fields that both tasks share: words, backbone windows and items."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from transformers import BatchFeature

from ..core.ragged import Ragged, compute_starts, concatenate_ranges, find_unique
from .sentence_table import BLANK_FORM, SentenceTable

Arrays = dict[str, np.ndarray]


class WindowFormat(NamedTuple):
    """A backbone's input format: at most `size` pieces between the special tokens."""

    size: int
    prefix_ids: list[int]
    suffix_ids: list[int]
    padding_id: int


def to_batch(arrays: Mapping[str, np.ndarray]) -> BatchFeature:
    """Convert to int64 tensors, except that half-precision arrays stay so."""
    return BatchFeature(
        {
            name: torch.from_numpy(array.astype(np.float16 if array.dtype == np.float16 else np.int64, order="C"))
            for name, array in arrays.items()
        }
    )


def pack_words(
    table: SentenceTable,
    sentences: np.ndarray,
    sentence_counts: np.ndarray,
    window_format: WindowFormat | None,
    blank_words: np.ndarray | None = None,
) -> Arrays:
    """Pack the forms of `sentences`. A backbone reads each run of `sentence_counts[i]` sentences as one text.

    Args:
        blank_words: the indices of the packed words that are replaced by `BLANK_FORM`.
    """
    words = table.words.take(sentences)
    contexts = np.zeros((0, 0), np.float16) if table.contexts is None else table.contexts.take(sentences).values
    if blank_words is not None:
        words.values[blank_words] = BLANK_FORM
        if table.contexts is not None:
            contexts[blank_words] = 0
    if window_format is None and table.contexts is None:
        forms, word_forms = find_unique(words.values, len(table.shapes))
    else:
        forms, word_forms = words.values, np.arange(len(words.values))
    pieces = table.pieces.take(forms)
    ids, mask, positions = np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0)
    if window_format is not None and len(words):
        ids, mask, positions = fill_windows(pieces.merge_rows(words.lengths).merge_rows(sentence_counts), window_format)
    return {
        "input_ids": pieces.values,
        "piece_counts": pieces.lengths,
        "form_shapes": table.shapes[forms],
        "window_ids": ids,
        "window_mask": mask,
        "piece_positions": positions,
        "word_forms": word_forms,
        "word_contexts": contexts,
        "word_counts": words.lengths,
    }


def pack_items(items: Ragged, sentences: np.ndarray, types: np.ndarray, words: Arrays) -> Arrays:
    """Pack item sequences. `sentences` indexes the sentences of `words`, which is the output of `pack_words`."""
    records = items.values
    starts = records["start"] + items.broadcast(compute_starts(words["word_counts"])[sentences])
    lengths = records["end"] - records["start"]
    # Most items are single words. Those with the same form have the same vector, so they share one phrase.
    occurrences = np.empty(len(words["piece_counts"]), np.int64)
    occurrences[words["word_forms"]] = np.arange(len(words["word_forms"]))
    is_single_word = (lengths == 1) & (records["category"] > 0)
    starts = np.where(is_single_word, occurrences[words["word_forms"][starts]], starts)
    length_limit = int(lengths.max(initial=0)) + 1
    keys, item_phrases = find_unique(starts * length_limit + lengths, (starts.max(initial=0) + 1) * length_limit)
    return {
        "phrase_starts": keys // length_limit,
        "phrase_lengths": keys % length_limit,
        "item_phrases": item_phrases,
        "item_categories": records["category"],
        "item_depths": records["depth"],
        "item_joint_depths": records["joint_depth"],
        "item_types": types,
        "item_counts": items.lengths,
    }


def fill_windows(texts: Ragged, window: WindowFormat) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cover the pieces of each text with overlapping windows.

    Returns:
        The (windows, length) ids and mask, and the flat position of each piece in the window where it is most central.
    """
    stride, margin = window.size - window.size // 4, window.size // 8
    counts = 1 + np.maximum(0, -(-(texts.lengths - window.size) // stride))
    text_ids = np.repeat(np.arange(len(texts)), counts)
    offsets = concatenate_ranges(np.zeros_like(counts), counts) * stride
    sizes = np.minimum(window.size, texts.lengths[text_ids] - offsets)
    special_count = len(window.prefix_ids) + len(window.suffix_ids)
    # Rounding the width limits the number of shapes for which kernels are compiled.
    width = min(-(-(sizes.max() + special_count) // 16) * 16, window.size + special_count)
    ids = np.full((len(text_ids), width), window.padding_id)
    starts = np.arange(len(ids)) * width + len(window.prefix_ids)
    ids[:, : len(window.prefix_ids)] = window.prefix_ids
    ids.flat[concatenate_ranges(starts, sizes)] = texts.values[
        concatenate_ranges(texts.starts[text_ids] + offsets, sizes)
    ]
    suffix_positions = concatenate_ranges(starts + sizes, np.full(len(ids), len(window.suffix_ids)))
    ids.flat[suffix_positions] = np.tile(window.suffix_ids, len(ids))
    positions = texts.positions
    central = texts.broadcast(compute_starts(counts)) + np.clip(
        (positions - margin) // stride, 0, texts.broadcast(counts - 1)
    )
    return ids, np.arange(width) < (sizes + special_count)[:, None], starts[central] + positions - offsets[central]
