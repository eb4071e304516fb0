"""The writers that give one line or row for each fact. They stream."""

import csv
import json
import re
import textwrap
from collections.abc import Iterable
from typing import Any, TextIO

from ..graph.results import ExtractionResult, Fact
from .options import WriterOptions

CSV_COLUMNS = (
    "head",
    "relation",
    "label",
    "tail",
    "score",
    "head_id",
    "head_type",
    "tail_id",
    "tail_type",
    "document",
    "evidence",
    "document_count",
    "tail_value",
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def escape_csv_cell(text: object) -> str:
    """Prefix an apostrophe to a cell that a spreadsheet would evaluate as a formula."""
    return re.sub(r"^(?=[=+\-@])", "'", to_single_line("" if text is None else text))


def to_single_line(text: object) -> str:
    """Collapse whitespace, and remove the control characters that a terminal interprets or XML forbids."""
    return " ".join(_CONTROL.sub(" ", str(text)).split())


def join_evidence(fact: Fact) -> str:
    return " ".join(to_single_line(sentence["text"]) for sentence in fact["evidence"])


def join_documents(fact: Fact) -> str:
    return "; ".join(dict.fromkeys(to_single_line(sentence["document"]) for sentence in fact["evidence"]))


def count_documents(fact: Fact) -> int:
    return len({sentence["document"] for sentence in fact["evidence"]})


def write_table(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    """Write each document's facts in columns, followed by their numbered evidence sentences."""
    for documents, _, facts in results:
        if len(documents) == 1:
            print(f"# {to_single_line(documents[0]['title'])}", file=out)
        indices: dict[tuple[str, int, str], int] = {}
        rows = [["score", "head", "relation", "tail", "evidence"]]
        for fact in facts:
            locations = [
                (str(sentence["document"]), sentence["start"], sentence["text"]) for sentence in fact["evidence"]
            ]
            cited = " ".join(f"[{indices.setdefault(location, len(indices) + 1)}]" for location in locations)
            relation = fact["label"] if fact["label"] == fact["relation"] else f"{fact['label']} ({fact['relation']})"
            rows.append(
                [
                    f"{fact['score']:.2f}",
                    *map(to_single_line, (fact["head"]["name"], relation, fact["tail"]["name"])),
                    cited,
                ]
            )
        widths = [min(60, max(map(len, column))) for column in zip(*rows, strict=True)]
        for row in rows if facts else [["no facts found"]]:
            print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip(), file=out)
        print(file=out)
        for (document, _, text), index in indices.items():
            source = "" if len(documents) == 1 else f" ({document})"
            print(textwrap.fill(f"[{index}] {to_single_line(text + source)}", 110, subsequent_indent="    "), file=out)
        print(end="\n" * bool(indices), file=out, flush=True)


def write_jsonl(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    for result in results:
        out.write("".join(json.dumps(fact) + "\n" for fact in result.facts))
        out.flush()


def tabulate_fact(fact: Fact) -> dict[str, Any]:
    """Return the values of `CSV_COLUMNS`."""
    head, tail = fact["head"], fact["tail"]
    cells = [head["name"], fact["relation"], fact["label"], tail["name"], fact["score"]]
    cells += [head["id"], head["type"], tail["id"], tail["type"], join_documents(fact), join_evidence(fact)]
    cells += [count_documents(fact), tail.get("value")]
    return dict(zip(CSV_COLUMNS, cells, strict=True))


def write_csv(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for result in results:
        rows = (tabulate_fact(fact) | {"score": f"{fact['score']:.6f}"} for fact in result.facts)
        writer.writerows(map(escape_csv_cell, row.values()) for row in rows)
        out.flush()
