"""The table of output formats."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from ..core.errors import InputError
from ..core.files import write_atomically
from . import page, property_graphs, rows, turtle


class Writer(NamedTuple):
    write: Callable[..., None]  # takes the `ExtractionResult`s, a file for each output path, and `options`
    signature: str  # a pattern that matches the start of the writer's output
    file_names: tuple[str, ...] = ()  # of a format that is a directory

    def list_paths(self, output: Path | None) -> list[Path | None]:
        """Return the files to write for `--output`. None is standard output."""
        output = None if str(output) == "-" else output
        if not self.file_names:
            return [output]
        if output is None or output.is_file():
            raise InputError(f"this format writes {' and '.join(self.file_names)}. Name a directory with --output.")
        return [output / name for name in self.file_names]


_TURTLE = Writer(turtle.write_turtle, r"@prefix entity: <")

WRITERS = {
    "table": Writer(rows.write_table, r"(# .*\n)?(score +head +relation +tail +evidence|no facts found)\n"),
    "jsonl": Writer(rows.write_jsonl, r'\{"head": ?\{"id": ?'),
    "csv": Writer(rows.write_csv, ",".join(rows.CSV_COLUMNS[:6])),
    "turtle": _TURTLE,
    "ttl": _TURTLE,
    "graphml": Writer(property_graphs.write_graphml, r"<\?xml .*\n<graphml "),
    "neo4j": Writer(property_graphs.write_neo4j, "id:ID,name,|:START_ID,", ("nodes.csv", "relationships.csv")),
    "html": Writer(page.write_html, r"(?s)<!doctype html>.{0,300}<title>Extracted facts</title>"),
}


@contextmanager
def open_outputs(paths: Sequence[Path | None]) -> Iterator[list[TextIO]]:
    """Open standard output for None or `-`, and else files that replace `paths` only if the block succeeds."""
    with ExitStack() as stack:
        yield [
            sys.stdout
            if path is None or str(path) == "-"
            else stack.enter_context(
                stack.enter_context(write_atomically(path)).open("w", encoding="utf-8", newline="")
            )
            for path in paths
        ]


def is_extraction_output(path: Path) -> bool:
    """Return whether the file starts like the output of one of the writers."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(4096)
    return any(re.match(writer.signature, start) for writer in WRITERS.values())
