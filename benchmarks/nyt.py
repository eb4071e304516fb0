"""hf-tbcnn's defaults beside OpenNRE, on the same NYT files, in one run.

python benchmarks/nyt.py DATA_DIR [--race]
"""

import json
import tempfile
from pathlib import Path

from timing import ROOT, create_argument_parser, measure_best_time, print_figures, run_example, run_python

from hf_tbcnn import read_corpus
from hf_tbcnn.data.schema import iter_documents
from hf_tbcnn.syntax.cache import parse_corpus
from hf_tbcnn.syntax.parsers import BuiltinParser

SPEEDS = ("training rows/s", "evaluation rows/s")


def run_opennre(data_dir: Path, *arguments: object) -> dict:
    output, _, memory = run_python(ROOT / "benchmarks/opennre_peer.py", data_dir, *arguments)
    return {**json.loads(output), "peak GB": memory}


def run_ours(data_dir: Path, *arguments: object) -> tuple[dict, float, float]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        return run_example(
            "train_nyt.py",
            "--data_dir",
            data_dir,
            "--output_dir",
            f"{temporary_directory}/out",
            *arguments,
            cache=Path(temporary_directory),
        )


def main() -> None:
    argument_parser = create_argument_parser(__doc__)
    argument_parser.add_argument("data_dir", type=Path)
    argument_parser.add_argument(
        "--race", action="store_true", help="also time both to the best AUC of PCNN+ATT's 8 epochs"
    )
    args = argument_parser.parse_args()

    peer_results = run_opennre(args.data_dir)
    train_rows, _, test_rows = peer_results.pop("rows")
    print_figures("OpenNRE CNN+ATT, 1 epoch", {name: peer_results[name] for name in (*SPEEDS, "peak GB")})
    metrics, seconds, memory = run_ours(args.data_dir)
    # Our training time includes validation and saving each epoch; OpenNRE's has validation taken out.
    speeds = dict(
        zip(
            SPEEDS,
            (train_rows * metrics["epoch"] / metrics["train_runtime"], test_rows / metrics["test_runtime"]),
            strict=True,
        )
    )
    print_figures(
        "hf-tbcnn, defaults, cold caches",
        {**speeds, "peak GB": memory, "test AUC": metrics["test_auc"], "whole run s": seconds},
    )
    print_figures("Times OpenNRE", {name: speeds[name] / peer_results[name] for name in SPEEDS})

    parser = BuiltinParser.load()
    distinct = {
        document["text"]: document
        for split in read_corpus(args.data_dir).splits.values()
        for document in iter_documents(split)
    }
    sentences = [parser.split_document(document).get_words(text, 0) for text, document in distinct.items()]
    parsing = measure_best_time(lambda: list(parse_corpus(parser, sentences, use_cache=False)), 1)
    print_figures(
        "Parsing, done once and cached",
        {"sentences": len(sentences), "seconds": parsing, "sentences/s": len(sentences) / parsing},
    )

    if args.race:
        best = run_opennre(args.data_dir, "--encoder", "pcnn", "--epochs", 8)
        print_figures(
            "OpenNRE PCNN+ATT", {name: best[name] for name in ("validation AUC", "test AUC", "seconds to best epoch")}
        )
        metrics, seconds, _ = run_ours(args.data_dir, "--num_train_epochs", 1)
        print_figures(
            "hf-tbcnn, 1 epoch, cold caches",
            {"validation AUC": metrics["eval_auc"], "test AUC": metrics["test_auc"], "whole run s": seconds},
        )
        if metrics["eval_auc"] >= best["validation AUC"]:
            print_figures("Times sooner", {"to that AUC": best["seconds to best epoch"] / seconds})


if __name__ == "__main__":
    main()
