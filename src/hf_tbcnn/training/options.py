"""The options of a training run, beside those of `TrainingArguments`."""

import json
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import InputError


def _define_option(help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class RunOptions:
    """The data and model options of `hf-tbcnn train`. `hf-tbcnn train --help` describes each."""

    data_dir: str | None = _define_option("a directory with train, validation or dev, and test files")
    dataset_name: str | None = _define_option(
        "a Hub dataset or Parquet export; or sample, nyt10, nyt10m, docred, re-docred, cdr"
    )
    train: str | None = _define_option("a training file, in any supported format")
    validation: str | None = _define_option("a validation file; by default, part of training is held out")
    test: str | None = _define_option("a test file, scored once at the end")
    column_mapping: str | None = _define_option("YOURS=OURS,... such as sent=text,e1=head,e2=tail")
    encoding: str | None = _define_option("of the data files; by default, UTF-8")
    input_format: str | None = _define_option("the reader of the data files; by default, it is told from the content")
    labels: str | None = _define_option("a rel2id.json or relation2id.txt; by default, the labels are inferred")
    trees: str | None = _define_option(
        "bracketed trees for --train, --validation and --test, comma-separated in that order"
    )
    task: str | None = _define_option("bags or documents; by default, inferred from the data")
    model: str | None = _define_option("a checkpoint to fine-tune, or 'bundled'")
    keep_labels: bool | None = _define_option("keep the relations of --model; by default, if the data adds none")
    pretrained: bool | None = _define_option("start from the bundled extractor; by default, for small English data")
    tagger: bool | None = _define_option(
        "train a tagger too; by default, if the bundled one misses the data's entities"
    )
    folds: int | None = _define_option(
        "cross-validate, or with 0 train without validation; by default, 5 for few facts"
    )
    add_negatives: bool = _define_option("make negative rows if every row has a relation", True)
    recipe: str = _define_option("default or paper", "default")
    encoder: str | None = _define_option("centred, or another encoder of the task")
    pooling: str | None = _define_option("attention, max or mean")
    config: str | None = _define_option("other TreeCNNConfig fields, as max_depth=2,gated=true")
    parser: str | None = _define_option("builtin, none, given, spacy:NAME or benepar:NAME_OR_DIRECTORY")
    vectors: str | None = _define_option("bundled, word2vec, a GloVe or word2vec file, or a Hub model")
    context_vectors: bool | None = _define_option("add the pretrained word encoder's vectors to the static ones")
    backbone: str | None = _define_option("a Hub encoder that supplies contextual word vectors")
    backbone_learning_rate: float | None = _define_option(
        "the backbone's own learning rate; by default, set by its width"
    )
    paths: str | None = _define_option("path kinds, comma-separated: consecutive, multi-hop, default, document")
    normalize: str | None = _define_option("comma-separated: lemmas, lowercase, digits; or none")
    min_word_count: int | None = _define_option("remove training rows that hold a word seen fewer times")
    max_train_samples: int | None = _define_option("train on the first rows only")
    max_eval_samples: int | None = _define_option("validate and test on the first rows only")
    cpu_bf16: bool | None = _define_option("train in bfloat16 on a CPU; by default, where the hardware has it")
    muon: bool | None = _define_option(
        "orthogonalise AdamW's updates of hidden matrices; by default, for new document models"
    )
    threads: int | None = _define_option("CPU threads for this process; by default, its share of the cores")
    overwrite_output_dir: bool = _define_option("replace the run that the output directory holds", False)

    def parse_config_overrides(self) -> dict[str, Any]:
        overrides = {name: value for name, value in (("encoder", self.encoder), ("pooling", self.pooling)) if value}
        for item in parse_list_option(self.config) or []:
            name, _, value = item.partition("=")
            try:
                overrides[name.strip()] = json.loads(value.lower())
            except ValueError:
                raise InputError(
                    f"cannot read the setting {item!r}. Write NAME=NUMBER, NAME=true or NAME=false."
                ) from None
        return overrides


def parse_list_option(text: str | None) -> list[str] | None:
    """Split a comma-separated option. `none` is the empty list."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip() not in ("", "none")]
