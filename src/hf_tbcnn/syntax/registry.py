"""Parsers by name."""

from collections.abc import Callable

from ..core.errors import InputError
from .external_parsers import BeneparParser, SpacyParser
from .parsers import BuiltinParser, GivenTrees, NoParser, Parser

_PARSERS: dict[str, Callable[[], Parser]] = {"builtin": BuiltinParser.load, "none": NoParser, "given": GivenTrees}
_LIBRARY_PARSERS: dict[str, Callable[[str], Parser]] = {"spacy": SpacyParser, "benepar": BeneparParser}


def load_parser(name: str) -> Parser:
    """Load `builtin`, `none`, `given`, `spacy:NAME` or `benepar:NAME_OR_DIRECTORY`."""
    library, _, model = name.partition(":")
    if name in _PARSERS:
        return _PARSERS[name]()
    if model and library in _LIBRARY_PARSERS:
        return _LIBRARY_PARSERS[library](model)
    raise InputError(f"parser must be builtin, none, given, spacy:NAME or benepar:NAME_OR_DIRECTORY, got {name!r}.")
