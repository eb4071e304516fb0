"""Detection of text that is not English."""

from collections.abc import Iterable
from itertools import islice

from tokenizers import Tokenizer

_FUNCTION_WORDS = frozenset(
    ["the", "and", "with", "that", "from", "were", "has", "have", "his", "her", "she", "which", "this", "are", "for"]
)
_SAMPLE_SIZE = 200


def is_foreign(words: Iterable[str], tokenizer: Tokenizer) -> bool:
    """Return whether most lower-case words are unknown to an English `tokenizer`, and few are function words."""
    common = (
        word for word in words if word.isalpha() and word == word.lower() and (len(word) > 2 or not word.isascii())
    )
    sample = list(islice(common, _SAMPLE_SIZE))
    if len(sample) < 2 or sum(map(_FUNCTION_WORDS.__contains__, sample)) >= min(4, 0.05 * len(sample)):
        return False
    return sum(word.isascii() and tokenizer.token_to_id(word) is not None for word in sample) < 0.5 * len(sample)
