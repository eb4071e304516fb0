"""Word and sentence segmentation. Labelling, training and extraction all use this one splitter.

It is part of the checkpoint code, so it depends on no other library.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..core.documents import Document, iter_mention_spans
from ..core.errors import InputError
from ..core.markup import SENTENCE_BREAK, mask_markup, mask_word_breaks, repair_text
from .layout import mark_sentence_breaks

MAX_SENTENCE_WORDS = 120
"""Text without a sentence boundary is cut after this many words."""

WordSplitter = Callable[[str], Sequence[Sequence[int]]]

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W{_CJK}]|[\u0300-\u036f])"
_ABBREVIATIONS = "mrs?|ms|dr|prof|st|mt|jr|sr|sen|rep|gov|gen|col|lt|rev|inc|corp|co|ltd|vs|i\\.v|al|fig|approx"
_WORD = re.compile(
    rf"""[a-z]+(?=\ |$)
    | -[lr][rsc]b- | --+ | \.\.+ | `` | ''
    | (?:[a-z]\.){{2,}} | (?:{_ABBREVIATIONS})\. | (?-i:[A-Z])\.(?=\ \w)
    | \d+(?:[.,:]\d+)+
    | {_LETTER}+?(?=n['’]t\b) | n['’]t\b | ['’](?:s|re|ve|ll|d|m)\b
    | {_LETTER}+ | \S""",
    re.IGNORECASE | re.VERBOSE,
)
BLANK_LINE = re.compile(r"\n\s*\n")
_BOUNDARY_MARK = re.compile(rf"[.!?。！？{SENTENCE_BREAK}]|\n[^\S{SENTENCE_BREAK}]*\n")
_STOPS, _CLOSERS = set(".!?。！？"), {*"\"'”’)]」』）", "''", "-rrb-"}


class Segmentation(NamedTuple):
    """The character offsets of a document's words. `bounds` holds each sentence's first word, then the word count."""

    starts: list[int]
    ends: list[int]
    bounds: list[int]
    needs_repair: bool = False  # whether a word may contain hyphenation or a character reference
    visible_text: str = ""  # the text with its markup masked

    @property
    def sentence_count(self) -> int:
        return len(self.bounds) - 1

    def get_word_spans(self, sentence: int) -> list[tuple[int, int]]:
        first, last = self.bounds[sentence : sentence + 2]
        return list(zip(self.starts[first:last], self.ends[first:last], strict=True))

    def get_words(self, text: str, sentence: int) -> tuple[str, ...]:
        first, last = self.bounds[sentence : sentence + 2]
        words = map(text.__getitem__, map(slice, self.starts[first:last], self.ends[first:last]))
        return tuple(map(repair_text, words) if self.needs_repair else words)

    def get_sentences(self, text: str) -> list[tuple[str, ...]]:
        return [self.get_words(text, sentence) for sentence in range(self.sentence_count)]

    def get_sentence_span(self, sentence: int) -> tuple[int, int]:
        return self.starts[self.bounds[sentence]], self.ends[self.bounds[sentence + 1] - 1]

    def locate_span(self, start: int, end: int) -> tuple[int, int, int]:
        """Return the sentence of a character span, and the range of that sentence's words that it overlaps."""
        first, last = bisect_right(self.ends, start), bisect_left(self.starts, end)
        if first >= last:
            raise InputError(f"the mention at [{start}, {end}] covers no word. Correct its offsets.")
        sentence = bisect_right(self.bounds, first) - 1
        offset = self.bounds[sentence]
        return sentence, first - offset, min(last, self.bounds[sentence + 1]) - offset


def split_words(text: str) -> list[tuple[int, int]]:
    """Return the offsets of treebank-style words. Each Chinese or Japanese character is one word."""
    return [match.span() for match in _WORD.finditer(text)]


def split_document(document: Document, word_splitter: WordSplitter = split_words) -> Segmentation:
    """Use the document's own words and sentences, and compute whichever is missing. Mentions stay intact.

    If both are missing, the text is free text: its markup is skipped and its layout can end a sentence.
    """
    if "segmentation" in document and word_splitter is split_words:
        return document["segmentation"]
    text, words, needs_repair = document["text"], document["words"], False
    visible_text = text
    mentions = list(iter_mention_spans(document))
    if words is None and document["sentences"] is None:
        visible_text = _restore_mentions(mask_markup(text), text, mentions)
        joined_text = mask_word_breaks(visible_text)
        text, needs_repair = mark_sentence_breaks(joined_text), joined_text != visible_text
    spans = word_splitter(text) if words is None else words
    starts, ends = [span[0] for span in spans], [span[1] for span in spans]
    if words is None:
        starts, ends = _split_at_offsets(starts, ends, {offset for span in mentions for offset in span})
    if document["sentences"] is not None:
        first_words = {bisect_left(starts, start) for start, _ in document["sentences"]}
    else:
        protected_words = {
            word for start, end in mentions for word in range(bisect_right(ends, start) + 1, bisect_left(starts, end))
        }
        first_words = set(_find_sentence_starts(text, starts, ends, protected_words))
    return Segmentation(starts, ends, sorted(first_words | {0, len(starts)}), needs_repair, visible_text)


def _restore_mentions(masked_text: str, text: str, mentions: list[tuple[int, int]]) -> str:
    """Unmask each mention that lies wholly inside markup."""
    hidden = [(start, end) for start, end in mentions if masked_text[start:end].isspace()]
    if not hidden:
        return masked_text
    characters = list(masked_text)
    for start, end in hidden:
        characters[start:end] = text[start:end]
    return "".join(characters)


def _split_at_offsets(starts: list[int], ends: list[int], offsets: set[int]) -> tuple[list[int], list[int]]:
    """Split each word that has one of `offsets` in its interior."""
    cuts = [offset for offset in offsets if bisect_left(starts, offset) > bisect_right(ends, offset)]
    return (sorted(starts + cuts), sorted(ends + cuts)) if cuts else (starts, ends)


def _find_sentence_starts(text: str, starts: list[int], ends: list[int], protected_words: set[int]) -> Iterator[int]:
    """Yield the words that follow a sentence boundary, or `MAX_SENTENCE_WORDS` words without one."""
    boundaries = sorted(set(_find_boundaries(text, starts, ends)) - protected_words)
    first_word = 0
    for boundary in (*boundaries, len(starts)):
        cut = first_word + MAX_SENTENCE_WORDS
        while cut < boundary:
            if cut not in protected_words:
                yield cut
            cut += 1 if cut in protected_words else MAX_SENTENCE_WORDS
        yield (first_word := boundary)


def _find_boundaries(text: str, starts: list[int], ends: list[int]) -> Iterator[int]:
    """Yield each word that follows a break in the layout, or a stop and any closing marks after it."""
    for match in _BOUNDARY_MARK.finditer(text):
        if not 0 < (word := bisect_right(starts, match.start())) < len(starts):
            continue
        if match[0] not in _STOPS:
            if ends[word - 1] <= match.start():
                yield word
            continue
        while word < len(starts) and (starts[word - 1], ends[word - 1]) >= match.span():
            previous, current = text[starts[word - 1] : ends[word - 1]], text[starts[word] : ends[word]]
            if previous not in (_STOPS if starts[word - 1] == match.start() else _CLOSERS):
                break
            has_gap = starts[word] > ends[word - 1]
            is_closing = current in _STOPS or (current in _CLOSERS and (not has_gap or current not in "\"'"))
            # In lower-cased text, a space before the stop is the only sign of a sentence boundary.
            can_start = text[starts[word - 1] - 1].isspace() or not current[0].islower()
            if not is_closing and (has_gap or not previous.isascii()) and can_start:
                yield word
            word += 1
