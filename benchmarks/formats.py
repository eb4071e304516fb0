"""Each reader on 2,000 and 20,000 copies of a sample record, and each writer on as many facts.

python benchmarks/formats.py
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
from timing import ROOT, create_argument_parser, measure_best_time, print_figures

from hf_tbcnn import extract_graph
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.output.formats import WRITERS

SAMPLES, SIZES = ROOT / "tests/data/samples", (2000, 20_000)
LINE_FORMATS = (
    "doccano.jsonl prodigy.jsonl rebel.jsonl glirel_row.jsonl semeval.txt lin_no_end_mark.txt biored_types.pubtator"
)
ROW = {"text": "Ada Lovelace was born in London.", "head": "Ada Lovelace", "tail": "London", "relation": "born in"}


def write_copies(directory: Path, count: int) -> None:
    for name in LINE_FORMATS.split():
        text = (SAMPLES / name).read_text(encoding="utf-8").strip() + "\n" * (1 + name.endswith("pubtator"))
        (directory / name).write_text(text * count, encoding="utf-8")
    for name in ("labelstudio.json", "spert.json", "tacred.json", "fewrel.json"):
        value = json.loads((SAMPLES / name).read_text(encoding="utf-8"))
        copies = value * count if isinstance(value, list) else {key: rows * count for key, rows in value.items()}
        (directory / name).write_text(json.dumps(copies))
    bioc = (SAMPLES / "bioc.xml").read_text(encoding="utf-8")
    (directory / "bioc.xml").write_text(re.sub(r"(?s)<document>.*</document>", lambda match: match[0] * count, bioc))
    (directory / "brat").mkdir()
    for path, index in ((path, index) for path in (SAMPLES / "brat").iterdir() for index in range(count)):
        shutil.copyfile(path, directory / "brat" / f"{index}{path.suffix}")
    table, workbook = pd.DataFrame([ROW] * count), openpyxl.Workbook()
    table.to_csv(directory / "rows.csv", index=False)
    table.to_parquet(directory / "rows.parquet")
    for cells in (list(ROW), *table.values.tolist()):
        workbook.active.append(cells)
    workbook.save(directory / "rows.xlsx")


def main() -> None:
    create_argument_parser(__doc__).parse_args()
    seconds: dict[str, dict[str, float]] = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_copies(Path(name), size)
            for path in sorted(Path(name).iterdir()):
                duration = measure_best_time(lambda path=path: list(read_documents(path)), 1)
                seconds.setdefault(f"Reading {path.name}", {})[f"{size}, s"] = duration
            graph = extract_graph(
                [f"Ada{index} Lovelace was born in Town{index}." for index in range(size)], relations=["P19"]
            )
            for output_format in sorted(WRITERS.keys() - {"ttl"}):
                path = Path(name, f"facts.{output_format}")
                duration = measure_best_time(lambda graph=graph, path=path: graph.save(path), 1)
                seconds.setdefault(f"Writing {output_format}", {})[f"{len(graph.facts)}, s"] = duration
    for name, figures in seconds.items():
        print_figures(name, figures)


if __name__ == "__main__":
    main()
