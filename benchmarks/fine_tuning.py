"""Two fine-tuning runs: CDR with its own tagger, scored from raw text; and `--keep_labels`, scored on Re-DocRED dev.

python benchmarks/fine_tuning.py cdr|keep_labels CORPORA
"""

import json
import random
import tempfile
from pathlib import Path

from sentence_corpora import load_core
from timing import create_argument_parser, print_figures, run_python
from transformers import pipeline

from hf_tbcnn import evaluate_model, load_checkpoint, read_dataset
from hf_tbcnn.evaluation.end_to_end import compute_fact_scores, compute_mention_f1

ADDED_RELATIONS, ADDED_ROWS = ("client_of", "collaboration", "competitor_of"), 400


def run_training(*arguments: object) -> tuple[dict, float]:
    output, seconds, _ = run_python("-m", "hf_tbcnn", "train", *arguments)
    return json.loads(output), seconds


def measure_cdr(corpora: Path, directory: Path) -> None:
    files = [corpora / f"cdr/CDR_{name}Set.PubTator.txt" for name in ("Training", "Test")]
    metrics, seconds = run_training("--train", files[0], "--test", files[-1], "--output_dir", directory / "out")
    extract, gold = pipeline("relation-extraction", str(directory / "out")), list(read_dataset(files[-1]))
    found = extract.entity_finder([document["text"] for document in gold])
    figures = {"training s": seconds, "fact F1, entities given": metrics["test_f1"]}
    figures |= {
        "mention F1": compute_mention_f1(found, gold, True),
        "fact F1, raw text": compute_fact_scores(extract(found), gold)["f1"],
    }
    print_figures("CDR test", figures)


def measure_keep_labels(corpora: Path, directory: Path) -> None:
    """Add three of CORE's relations to the bundled extractor."""
    for name, rows in zip(("train", "test"), load_core(corpora), strict=True):
        rows = [row for row in rows if row["relation"] in (*ADDED_RELATIONS, "undefined")]
        lines = (json.dumps(row) + "\n" for row in random.Random(0).sample(rows, ADDED_ROWS))
        (directory / f"{name}.jsonl").write_text("".join(lines))
    metrics, seconds = run_training(
        "--model", "bundled", "--keep_labels", "--data_dir", directory, "--output_dir", directory / "out"
    )
    dev = read_dataset(corpora / "re-docred/dev_revised.json.gz")
    before, after = (evaluate_model(*load_checkpoint(name), dev)["f1"] for name in (None, directory / "out"))
    figures = {"training s": seconds, "added relations": metrics["test_f1"], "Re-DocRED before": before, "after": after}
    print_figures("F1 with --keep_labels", figures)


if __name__ == "__main__":
    experiments = {"cdr": measure_cdr, "keep_labels": measure_keep_labels}
    parser = create_argument_parser(__doc__)
    parser.add_argument("experiment", choices=list(experiments))
    parser.add_argument("corpora", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        experiments[args.experiment](args.corpora, Path(temporary_directory))
