"""The user's table of aliases."""

from collections.abc import Mapping

from ..core.errors import InputError, add_error_context
from ..core.files import FilePath
from ..data.readers.tables import read_rows, require_valid_row
from ..data.text_files import format_location, read_numbered_lines
from .name_keys import fold_name


def read_aliases(path: FilePath) -> dict[str, str]:
    """Read a table with the columns `alias` and `name`."""
    aliases: dict[str, str] = {}
    for line_number, cells in read_rows(read_numbered_lines(path), {}, {"alias", "name"}.issubset, "alias and name"):
        with add_error_context(format_location(path, line_number)):
            row = require_valid_row(cells)
            if not (row["alias"] and row["name"]):
                raise InputError("a cell is empty. Give an alias and a name.")
            if (name := aliases.setdefault(fold_name(row["alias"]), row["name"])) != row["name"]:
                raise InputError(f"{row['alias']!r} is an alias of both {name!r} and {row['name']!r}. Keep one.")
    return aliases


def resolve_aliases(aliases: Mapping[str, str]) -> dict[str, str]:
    """Map each folded alias, and each name, to the name at the end of its chain of aliases."""
    targets = {fold_name(name): name for name in aliases.values()} | {
        fold_name(key): name for key, name in aliases.items()
    }
    resolved = {}
    for alias, name in targets.items():
        seen = {alias}
        while (next_name := targets[fold_name(name)]) != name:
            if fold_name(name) in seen:
                raise InputError(f"the aliases of {name!r} form a cycle. Make one of them the name.")
            seen.add(fold_name(name))
            name = next_name
        resolved[alias] = name
    return resolved
