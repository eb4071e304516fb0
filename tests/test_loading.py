import json
from pathlib import Path

import pytest
import torch

import hf_tbcnn
from hf_tbcnn import (
    load_checkpoint,
    load_corpus,
)
from hf_tbcnn.syntax.parsers import BuiltinParser

from helpers import (
    create_random_model,
)


def test_damaged_or_newer_checkpoint_gives_short_error(run_cli, tmp_path):
    for part in create_random_model("bags"):
        part.save_pretrained(tmp_path)
    gold = hf_tbcnn.SAMPLE / "test.jsonl"
    for name in ("encoder.safetensors", "parser.safetensors", "model.safetensors"):
        (tmp_path / name).write_bytes((whole := (tmp_path / name).read_bytes())[:-100])
        assert "cannot open the checkpoint" in run_cli("evaluate", "--gold", gold, "--model", tmp_path)[2]
        (tmp_path / name).write_bytes(whole)
    config = tmp_path / "config.json"
    config.write_text(json.dumps({**json.loads(config.read_text()), "format_version": 99}))
    assert "Upgrade hf-tbcnn" in run_cli("evaluate", "--gold", gold, "--model", tmp_path)[2]


# These files were saved by released code. Never regenerate them.
RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["v1/bags-model", "v1/documents-model", "v1/roberta-model", "v1/modernbert-model"])
def test_released_checkpoint_gives_the_same_logits(name, tmp_path):
    expected = json.loads((RELEASED / name / "expected.json").read_text())
    for part in load_checkpoint(RELEASED / name):
        part.save_pretrained(tmp_path)
    for model, processor in map(load_checkpoint, (RELEASED / name, tmp_path)):
        logits = model(**processor(expected["input"])).logits
        torch.testing.assert_close(logits, torch.tensor(expected["logits"]), atol=1e-4, rtol=1e-4)


def test_released_parser_file_gives_the_same_trees_before_and_after_saving(tmp_path):
    expected = json.loads((RELEASED / "v1/parser/expected.json").read_text())
    BuiltinParser.load((RELEASED / "v1/parser").joinpath).save_weights(tmp_path)
    for directory in (RELEASED / "v1/parser", tmp_path):
        assert (
            json.loads(json.dumps(BuiltinParser.load(directory.joinpath).parse(expected["input"]))) == expected["trees"]
        )


def test_released_dataset_gives_the_same_rows():
    directory = RELEASED / "v1/dataset"
    assert list(load_corpus(str(directory)).splits["train"]) == json.loads((directory / "expected.json").read_text())


def test_loaded_word_vectors_stay_frozen():
    model, _ = load_checkpoint(RELEASED / "v1/bags-model")
    assert not model.get_input_embeddings().weight.requires_grad
