"""The gain of each always-on optimisation that uses a private API or global state, each disabled alone.

python benchmarks/optimizations.py CORPORA    # the directory that holds nyt-small/ and docred/
"""

import gc
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from itertools import islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch
from timing import ROOT, create_argument_parser, measure_best_time, print_figures, run_python
from transformers import pipeline

from hf_tbcnn import TreeCNNTrainer, new_model, prepare_dataset, training_arguments
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.layers import dropout, linear, segments, threads
from hf_tbcnn.network import backbone
from hf_tbcnn.training import trainer as trainer_module

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
Workload = Callable[[], object]


def scatter_max_plainly(values, group_ids, group_count):
    index = group_ids[:, None].expand_as(values)
    return values.new_zeros(group_count, values.shape[1]).scatter_reduce(0, index, values, "amax", include_self=False)


def gather_sum_plainly(table, index):
    return torch.nn.functional.embedding_bag(index, table, mode="sum")


def create_training_workload(records: list, step_count: int, batch_size: int, output_dir: str, **settings) -> Workload:
    model, processor = new_model(records, seed=0, **settings)
    schedule = {
        "max_steps": step_count,
        "per_device_train_batch_size": batch_size,
        "eval_strategy": "no",
        "save_strategy": "no",
    }
    args = training_arguments(model.config, len(records), output_dir=output_dir, disable_tqdm=True, **schedule)
    trainer = TreeCNNTrainer(model, args, train_dataset=records, processing_class=processor)

    def train() -> None:
        with redirect_stdout(None):
            trainer.train()

    return train


def print_gain(name: str, optimized: Workload, plain: Workload, repeats: int = 5) -> None:
    """Alternate the two, so that a drift in the machine's speed affects both."""
    optimized()
    ratios = [measure_best_time(plain, 1) / measure_best_time(optimized, 1) for _ in range(repeats)]
    print_figures(name, {"extra time without it, %": 100 * (median(ratios) - 1)})


def print_patched_gain(name: str, workload: Workload, disable: AbstractContextManager) -> None:
    def run_plainly() -> None:
        with disable:
            workload()

    print_gain(name, workload, run_plainly)


def print_heap_gain(data_dir: Path) -> None:
    """Compare the peak memory of short document runs."""
    peaks = {}
    for name, setup in {"trimmed": "", "untrimmed": "c.trim_heap = lambda: None"}.items():
        program = f"import hf_tbcnn.training.callbacks as c\n{setup}\nfrom hf_tbcnn.cli import main\nmain()"
        with tempfile.TemporaryDirectory() as output_dir:
            arguments = "--data_dir", data_dir, "--output_dir", output_dir, "--num_train_epochs", 1, "--threads", 1
            peaks[f"{name} peak GB"] = run_python("-c", program, "train", *arguments)[2]
    print_figures("Heap trimming, one epoch of DocRED", peaks)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    rows = list(islice(read_documents(corpora / "nyt-small/nyt10_train.txt.gz"), 8000))
    documents = list(islice(read_documents(corpora / "docred/dev.json.gz"), 100))
    extract, texts = pipeline("relation-extraction", device="cpu"), [document["text"] for document in documents]
    with tempfile.TemporaryDirectory() as output_dir:
        train_bags = create_training_workload(rows, 100, 160, output_dir, pretrained=False)
        for name, disable in {
            "scatter_max's backward pass": patch.object(segments._ScatterMax, "apply", scatter_max_plainly),
            "gather_sum's backward pass": patch.object(segments._GatherSum, "apply", gather_sum_plainly),
            "Precomputed dropout masks": patch.object(dropout.Dropout, "forward", torch.nn.Dropout.forward),
        }.items():
            print_patched_gain(f"{name}, training bags", train_bags, disable)
        swapped = create_training_workload(rows[:500], 5, 80, output_dir, backbone=BACKBONE)
        with patch.dict(backbone._FASTER_CLASSES, clear=True):
            unswapped = create_training_workload(rows[:500], 5, 80, output_dir, backbone=BACKBONE)
        print_gain("Class swapping, training a backbone", swapped, unswapped)

        train_documents = create_training_workload(documents, 12, 8, output_dir, pretrained=False)
        whole_batches = patch.object(trainer_module, "count_batch_parts", return_value=1)
        print_patched_gain("Batches divided among threads, training documents", train_documents, whole_batches)

    model, processor = new_model(rows, seed=0, pretrained=False)
    print_patched_gain(
        "Paused garbage collection, preparing bags",
        lambda: prepare_dataset(rows, processor, model.config),
        patch.object(gc, "disable"),
    )
    print_patched_gain("Batches in threads, raw text", lambda: extract(texts), patch.object(threads, "_MAX_WORKERS", 1))
    if linear._HAS_ONEDNN:
        print_patched_gain(
            "oneDNN products, raw text", lambda: extract(texts), patch.object(linear, "_HAS_ONEDNN", False)
        )
    arguments = "extract", ROOT / "examples/article.txt"
    plain_program = "from hf_tbcnn.cli import main; main()"
    print_gain(
        "No teardown at exit, extract",
        lambda: run_python("-m", "hf_tbcnn", *arguments),
        lambda: run_python("-c", plain_program, *arguments),
        3,
    )
    print_heap_gain(corpora / "docred")


if __name__ == "__main__":
    main()
