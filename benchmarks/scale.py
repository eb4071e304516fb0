"""Time and memory on a generated corpus of NYT10's size and shape, and on a tenth of it. Its text means nothing.

python benchmarks/scale.py
python benchmarks/scale.py --docred DIRECTORY    # instead, DocRED's documents repeated to the size of its distant split
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from timing import create_argument_parser, print_figures, run_example

from hf_tbcnn.data.text_files import load_json

ROWS = {"train": 530_000, "test": 170_000}
VOCABULARY, RELATIONS, LARGEST_BAG = 115_000, 53, 6000
DISTANT_DOCUMENTS, DISTANT_STEPS = 101_873, 300


def write_corpus(directory: Path, share: float) -> None:
    """Every row has a sentence of its own, of about 38 words. The commonest words are real, so trees have depth."""
    random = np.random.default_rng(0)
    common = ", the . of and in a to 's for that on with said at is was by from as he who his an has it but".split()  # noqa: SIM905
    syllables = np.array([start + end for start in "bcdfghlmnprstv" for end in ("a", "e", "i", "o", "an", "er")])
    rare = dict.fromkeys(map("".join, random.choice(syllables, (2 * VOCABULARY, 3))))
    words = np.array([*common, *rare][:VOCABULARY], object)
    cumulative = np.cumsum(1 / np.arange(2, VOCABULARY + 2))
    directory.mkdir()
    for split, rows in ROWS.items():
        with (directory / f"{split}.jsonl").open("w") as file:
            for row in range(int(rows * share)):
                tokens = words[
                    cumulative.searchsorted(random.random(random.integers(15, 62)) * cumulative[-1])
                ].tolist()
                bag = 0 if row < LARGEST_BAG * share else int(random.integers(1, rows * share * 0.8))
                sides = {}
                for side, position in zip("ht", random.choice(len(tokens), 2, replace=False), strict=True):
                    start = sum(map(len, tokens[:position])) + int(position)
                    sides[side] = {"id": f"{split}{side}{bag}", "pos": [start, start + len(tokens[position])]}
                relation = f"r{bag % RELATIONS}" if bag % 5 == 0 else "NA"
                file.write(json.dumps({"text": " ".join(tokens), "relation": relation, **sides}) + "\n")


def write_distant_split(path: Path, documents: list[dict]) -> None:
    """One array on one line, like the real file. Each copy of a document has names of its own."""
    with path.open("w") as file:
        for number in range(DISTANT_DOCUMENTS):
            copy, document = number // len(documents), documents[number % len(documents)]
            entities = [[{**at, "name": f"{at['name']} {copy}"} for at in entity] for entity in document["vertexSet"]]
            file.write("[,"[number > 0] + json.dumps({**document, "title": str(number), "vertexSet": entities}))
        file.write("]")


def time_documents(docred: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        write_distant_split(temporary_directory / "distant.json", load_json(next(docred.glob("train_annotated.json*"))))
        data = ["--train", temporary_directory / "distant.json", "--validation", next(docred.glob("dev.json*"))]
        arguments = [*data, "--output_dir", temporary_directory / "out", "--max_steps", DISTANT_STEPS]
        metrics, seconds, memory = run_example("train_docred.py", *arguments, cache=temporary_directory / "cache")
    times = {"whole run s": seconds, "training documents/s": metrics["train_samples_per_second"]}
    print_figures(f"{DISTANT_DOCUMENTS:,} documents, {DISTANT_STEPS} steps", {**times, "peak GB": memory})


def time_bags() -> None:
    for share in (0.1, 1.0):
        with tempfile.TemporaryDirectory() as name:
            temporary_directory = Path(name)
            write_corpus(temporary_directory / "data", share)
            arguments = [
                "--data_dir",
                temporary_directory / "data",
                "--output_dir",
                temporary_directory / "out",
                "--num_train_epochs",
                1,
            ]
            metrics, seconds, memory = run_example("train_nyt.py", *arguments, cache=temporary_directory / "cache")
        times = {"whole run s": seconds, "one epoch s": metrics["train_runtime"], "test s": metrics["test_runtime"]}
        print_figures(f"{int(share * sum(ROWS.values())):,} rows", {**times, "peak GB": memory})


if __name__ == "__main__":
    argument_parser = create_argument_parser(__doc__)
    argument_parser.add_argument("--docred", type=Path)
    if directory := argument_parser.parse_args().docred:
        time_documents(directory)
    else:
        time_bags()
