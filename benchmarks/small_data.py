"""Test F1 of `hf-tbcnn train` on labelled sentences: on six corpora at three sizes, or from fifty rows of CORE.

python benchmarks/small_data.py table CORPORA [--systems default random no-tree] [--seeds 0 1 2]
python benchmarks/small_data.py fifty CORPORA

With --validate, a part of the training rows replaces the test rows, for choosing a recipe.
"""

import argparse
import json
import logging
import random
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from statistics import mean

from sentence_corpora import LOADERS, Rows, load_core, split_rows
from timing import create_argument_parser, print_figures

from hf_tbcnn import RunOptions, hold_out, to_dataset
from hf_tbcnn.training.runs import train_and_evaluate

MAX_TEST_ROWS, MIN_HOLDOUT_ROWS, FIFTY_POSITIVES, NEGATIVES_PER_POSITIVE = 1500, 1000, 25, 4
SYSTEMS = {"default": {}, "random": {"pretrained": False}, "no-tree": {"parser": "none"}}


def measure_f1(splits: dict[str, Rows], options: dict, arguments: dict) -> float:
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(None):
        for name, rows in splits.items():
            Path(directory, f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        run_options = RunOptions(data_dir=directory, tagger=False, **options)
        return train_and_evaluate(run_options, {"output_dir": f"{directory}/out", "disable_tqdm": True, **arguments})[
            1
        ]["test"]["test_f1"]


def shuffle_splits(train: Rows, test: Rows, seed: int, validate: bool) -> tuple[Rows, Rows]:
    train, test = split_rows(train) if validate else (train, test)
    return random.Random(seed).sample(train, len(train)), random.Random(0).sample(test, len(test))


def run_table(args: argparse.Namespace) -> None:
    """`random` starts from random weights and holds out a tenth. Small sets skip the cross-validation, for speed."""
    corpora = {name: LOADERS[name](args.corpora) for name in args.names}
    for size, system in ((size, system) for size in args.sizes for system in args.systems):
        scores = {name: [] for name in corpora}
        for name, seed in ((name, seed) for name in corpora for seed in args.seeds):
            train, test = shuffle_splits(*corpora[name], seed, args.validate)
            splits, options = {"train": train[: size or None], "test": test[:MAX_TEST_ROWS]}, SYSTEMS[system]
            if system == "random":
                splits["train"], splits["validation"] = (
                    part.to_list() for part in hold_out(to_dataset(splits["train"]))
                )
            elif 0 < size < MIN_HOLDOUT_ROWS:
                options = {**options, "folds": 0}
            scores[name].append(100 * measure_f1(splits, options | args.options, {"seed": seed, **args.arguments}))
        means = {name: mean(values) for name, values in scores.items()}
        print_figures(f"{size or 'all'} rows, {system}", {**means, "mean": mean(means.values())})


def run_fifty(args: argparse.Namespace) -> None:
    scores, seconds = {}, []
    for seed in args.seeds:
        train, test = shuffle_splits(*load_core(args.corpora), seed, args.validate)
        for relation in sorted({row["relation"] for row in train} - {"undefined"}):
            splits = {}
            for name, rows, max_count, ratio in (
                ("train", train, FIFTY_POSITIVES, 1),
                ("test", test, 80, NEGATIVES_PER_POSITIVE),
            ):
                positives = [{**row, "relation": "target"} for row in rows if row["relation"] == relation][:max_count]
                negatives = [{**row, "relation": "NA"} for row in rows if row["relation"] != relation]
                splits[name] = positives + negatives[: ratio * len(positives)]
            start = time.perf_counter()
            scores.setdefault(relation, []).append(measure_f1(splits, args.options, {"seed": seed, **args.arguments}))
            seconds.append(time.perf_counter() - start)
    means = {relation: mean(values) for relation, values in scores.items()}
    print_figures("F1 from fifty rows", {**means, "mean": mean(means.values()), "slowest run, s": max(seconds)})


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("experiment", choices=["table", "fifty"])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--names", nargs="+", choices=list(LOADERS), default=list(LOADERS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 1000, 0], help="0 is all rows")
    parser.add_argument("--systems", nargs="+", choices=list(SYSTEMS), default=list(SYSTEMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--options", type=json.loads, default={}, help="RunOptions fields, as JSON")
    parser.add_argument("--arguments", type=json.loads, default={}, help="TrainingArguments fields, as JSON")
    args = parser.parse_args()
    logging.getLogger("hf_tbcnn").setLevel(logging.ERROR)
    {"table": run_table, "fifty": run_fifty}[args.experiment](args)


if __name__ == "__main__":
    main()
