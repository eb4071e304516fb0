"""The grammatical gender of a person's mention, which decides the pronouns and titles that can refer to it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..layers.word_encoder import BiLSTMWordEncoder

MALE, UNKNOWN, FEMALE = -1, 0, 1

_TITLE = r"(?:(mr|sir|lord)|mrs|ms|miss|lady|dame)\.?\s"
_TITLE_BEFORE, _TITLE_INSIDE = re.compile(rf"\b{_TITLE}$", re.IGNORECASE), re.compile(_TITLE, re.IGNORECASE)
_NOUN_BEFORE = re.compile(
    r"\b(?:(brother|husband|father|son|uncle|king|prince|spokesman)|sister|wife|mother|daughter|aunt|queen|princess"
    r"|actress|spokeswoman)\s?,?\s$",
    re.IGNORECASE,
)
_MAX_MALE_PROJECTION, _MIN_FEMALE_PROJECTION = 0.1, 0.45
"""Rare names of either gender project to about 0.25. The limits come from DocRED's training articles."""


def find_title(text: str, start: int) -> tuple[int, int]:
    """Return the gender and the offset of the title that precedes or begins the name at `start`."""
    match = _TITLE_INSIDE.match(text, start) or _TITLE_BEFORE.search(text, max(0, start - 6), start)
    return (UNKNOWN, start) if match is None else (MALE if match[1] else FEMALE, match.start())


def find_stated_gender(text: str, start: int) -> int:
    """Return the gender that a title, or a noun such as "sister", gives to the name at `start`."""
    match = _NOUN_BEFORE.search(text, max(0, start - 16), start)
    return find_title(text, start)[0] if match is None else MALE if match[1] else FEMALE


class GenderGuesser:
    """Projects a first name's word vector on `axis`, whose last entry is an offset. Male names are near -1."""

    def __init__(self, encoder: BiLSTMWordEncoder, axis: Sequence[float]) -> None:
        self._tokenizer, self._table = encoder.tokenizer, encoder.pieces.weight.detach().cpu().numpy()
        *weights, offset = axis
        self._project_word = lru_cache(100_000)(lambda word: float(self._embed_word(word) @ np.array(weights)) + offset)

    def __call__(self, name: str) -> int:
        first_name, *others = name.split() or [""]
        if not others:
            return UNKNOWN
        projection = self._project_word(first_name)
        return MALE if projection < _MAX_MALE_PROJECTION else FEMALE if projection > _MIN_FEMALE_PROJECTION else UNKNOWN

    def _embed_word(self, word: str) -> np.ndarray:
        pieces = self._tokenizer.encode(word, add_special_tokens=False).ids or [0]
        return self._table[pieces].mean(0)
