"""Locating entities in a sentence by name."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import product

from ..core.documents import Span
from ..core.errors import InputError


def find_name(text: str, name: str, allow_inside_word: bool = False) -> list[Span]:
    """Return the occurrences of `name` on word boundaries, under the strictest matching rule that finds any.

    The rules are: exact; with underscores as spaces; also ignoring case, accents and the style of apostrophes; and
    also ignoring the number of spaces.
    """
    name = name.strip()
    for normalize in (str, _replace_underscores, _fold_case_and_accents):
        if spans := list(_find_occurrences(normalize(text), normalize(name))):
            return spans
    folded_text, words = _fold_case_and_accents(text), _fold_case_and_accents(name).split()
    spellings = dict.fromkeys(re.findall(r"\s+".join(map(re.escape, words)), folded_text) if words else ())
    if spans := sorted(span for spelling in spellings for span in _find_occurrences(folded_text, spelling)):
        return spans
    if allow_inside_word and name and (start := text.find(name)) >= 0:
        return [[start, start + len(name)]]
    raise InputError(f"the entity {name!r} is not in the sentence. Spell it as the sentence does.")


def find_pair(text: str, head: str, tail: str, *, allow_inside_word: bool = False) -> tuple[Span, Span]:
    """Return the first non-overlapping occurrences of the two names, or else the first occurrences."""
    heads, tails = find_name(text, head, allow_inside_word), find_name(text, tail, allow_inside_word)
    disjoint = (pair for pair in product(heads, tails) if pair[0][1] <= pair[1][0] or pair[1][1] <= pair[0][0])
    return next(disjoint, (heads[0], tails[0]))


def find_nearest_occurrence(text: str, name: str, offset: int) -> Span:
    if name and text.startswith(name, offset):
        return [offset, offset + len(name)]
    return min(find_name(text, name, allow_inside_word=True), key=lambda span: abs(span[0] - offset))


def is_same_name(first: str, second: str) -> bool:
    return first == second or _fold_case_and_accents(first).split() == _fold_case_and_accents(second).split()


def has_same_letters(first: str, second: str) -> bool:
    """Compare two names without their case, accents, spaces and punctuation, which tokenisation changes."""
    return first == second or "".join(_split_name(first)) == "".join(_split_name(second))


def check_name(name: object, found: str) -> None:
    """Raise unless the text `found` at a mention's offsets is its `name`, or some whole words of it."""
    if name is None or name == found or has_same_letters(str(name), found):
        return
    if not (words := set(_split_name(found))) or not words <= set(_split_name(str(name))):
        raise InputError(
            f"the entity is {name!r}, but its offsets give {found!r}. Count characters, and exclude the end."
        )


def _split_name(name: str) -> list[str]:
    return re.findall(r"\w+", re.sub("-[lr][rsc]b-|[\u0300-\u036f]", "", _fold_case_and_accents(name)))


def _replace_underscores(text: str) -> str:
    return text.replace("_", " ")


def _fold_case_and_accents(text: str) -> str:
    """Map each character to one character, which preserves offsets."""
    text = _replace_underscores(text).replace("’", "'")
    return (
        text.lower()
        if text.isascii()
        else "".join(unicodedata.normalize("NFD", character)[0].lower() for character in text)
    )


def _find_occurrences(text: str, name: str) -> Iterator[Span]:
    start = text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if not (_is_one_word(text[start - 1 : start], name[0]) or _is_one_word(name[-1], text[end : end + 1])):
            yield [start, end]
        start = text.find(name, start + 1)


def _is_one_word(left: str, right: str) -> bool:
    """Return whether two adjacent characters belong to one word. CJK scripts have a boundary at each character."""
    return all((character.isalnum() and character < "\u2e80") or character == "_" for character in (left, right))
