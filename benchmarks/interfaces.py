"""Each interface on one input, a thousand and ten thousand. `formats.py` times the readers and writers.

python benchmarks/interfaces.py CORPORA    # the directory that holds docred/, nyt-small/ and reference/
"""

import json
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import spacy
from timing import ROOT, create_argument_parser, measure_best_time, print_figures, run_python
from transformers import Trainer, TrainingArguments, pipeline

from hf_tbcnn import TreeCNNCollator, document_metrics, extract_graph, held_out_metrics, new_model, prepare_dataset
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.data.text_files import load_json

NER_MODEL, DOCRED_DEV, SIZES = "dslim/bert-base-NER", "docred/dev.json.gz", (1000, 10_000)


def time_sizes(name: str, function: Callable[[list], object], inputs: list, sizes: tuple[int, ...] = SIZES) -> None:
    figures = {"one, ms": 1000 * measure_best_time(lambda: function(inputs[:1]), 5)}
    for size in sizes:
        figures[f"of {size}, per s"] = size / measure_best_time(lambda size=size: function(inputs[:size]), 1)
    print_figures(name, figures)


def time_stock_trainer(rows: list[dict]) -> None:
    model, processor = new_model(rows, pretrained=False, tagger=False)
    prepared, collator = prepare_dataset(rows, processor, model.config), TreeCNNCollator(processor, model.config)

    def train(inputs: list) -> None:
        with tempfile.TemporaryDirectory() as directory, redirect_stdout(None):
            options = {"remove_unused_columns": False, "save_strategy": "no", "disable_tqdm": True}
            args = TrainingArguments(directory, per_device_train_batch_size=160, num_train_epochs=1, **options)
            Trainer(model, args, collator, prepared.select(range(len(inputs)))).train()

    time_sizes("Stock Trainer, bags", train, rows)


def main() -> None:
    argument_parser = create_argument_parser(__doc__)
    argument_parser.add_argument("corpora", type=Path)
    corpora, extract = argument_parser.parse_args().corpora, pipeline("relation-extraction")
    rows = list(read_documents(corpora / "nyt-small/nyt10_train.txt.gz"))
    pairs = list({row["text"]: row for row in rows}.values())
    news, documents = [pair["text"] for pair in pairs], list(read_documents(corpora / DOCRED_DEV))
    time_sizes("Pipeline, pairs", extract, pairs)
    time_sizes("Pipeline, raw sentences", extract, news)
    time_sizes("extract_graph, raw sentences", lambda inputs: extract_graph(inputs, extract), news)
    time_sizes("Pipeline with ner, raw sentences", pipeline("relation-extraction", ner=NER_MODEL), news, (100,))
    nlp = spacy.load("en_core_web_sm")
    tagged, component = list(nlp.pipe(news[: SIZES[0]])), nlp.add_pipe("hf_tbcnn")
    time_sizes("spaCy component alone", lambda docs: list(component.pipe(docs)), tagged, SIZES[:1])
    time_stock_trainer(rows[:20_000])

    scores = np.random.default_rng(0).random((100_000, 53), np.float32)
    print_figures(
        "Held-out metrics, 100,000 pairs",
        {"seconds": measure_best_time(lambda: held_out_metrics(scores, scores > 0.9995), 1)},
    )
    predictions = load_json(corpora / "reference/atlop_dev_result.json.gz")
    print_figures(
        "Document metrics, DocRED dev",
        {"seconds": measure_best_time(lambda: document_metrics(predictions, documents), 1)},
    )

    with tempfile.TemporaryDirectory() as temporary_directory:
        sentences, own = Path(temporary_directory, "news.jsonl"), ROOT / "examples/own_data"
        sentences.write_text("".join(json.dumps({"text": text}) + "\n" for text in news[:1000]))

        def format_output_option(directory: str) -> list[str]:
            return ["--output_dir", f"{temporary_directory}/{directory}"]

        commands = {
            "--help": ["--help"],
            "extract, one text": ["extract", ROOT / "examples/article.txt"],
            "extract, 1,000 sentences": ["extract", sentences],
            "parse, 1,000 sentences": ["parse", sentences],
            "paths, DocRED dev": ["paths", corpora / DOCRED_DEV],
            "evaluate, DocRED dev": ["evaluate", "--gold", corpora / DOCRED_DEV, "--model", "bundled"],
            "label, the sample": [
                "label",
                own / "corpus.txt",
                "--facts",
                own / "facts.csv",
                *format_output_option("labels"),
            ],
            "train, the sample": ["train", "--dataset_name", "sample", *format_output_option("model")],
        }
        for name, arguments in commands.items():
            print_figures(
                f"hf-tbcnn {name}",
                {"seconds": run_python("-m", "hf_tbcnn", *arguments, HF_TBCNN_CACHE=temporary_directory)[1]},
            )


if __name__ == "__main__":
    main()
