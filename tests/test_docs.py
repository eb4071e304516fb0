import doctest
import re
import shlex
import shutil
import sys
from unittest.mock import patch

import evaluate
import pytest
import torch
from transformers import (
    pipeline,
)

import hf_tbcnn
from hf_tbcnn import (
    prepare_dataset,
)
from hf_tbcnn.network.encoders import ENCODERS

from helpers import (
    ROOT,
    WITHOUT_THE_PACKAGE,
    create_small_model,
    read_code_blocks,
    read_sample_rows,
    run_python,
)


@pytest.mark.slow
def test_readme_output_matches_its_command():
    output = run_python("-m", "hf_tbcnn", "extract", "examples/article.txt", cwd=ROOT, HF_HUB_OFFLINE="1").stdout
    assert re.search(r"Ada Lovelace +place of birth \(P19\) +London", output)
    assert output.strip() in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_training_example_pushes_a_card_that_runs(hub, tmp_path):
    example = read_code_blocks(ROOT / "docs/training.md", "python")[0]
    assert "test_auc" in run_python("-c", example, cwd=tmp_path, **hub.environment).stdout
    (tmp_path / "card.md").write_bytes(hub.repositories["me/my-model"]["README.md"])
    output = run_python(
        "-c", WITHOUT_THE_PACKAGE + read_code_blocks(tmp_path / "card.md", "python")[0], **hub.environment
    ).stdout
    assert output.startswith("Ada Lovelace born in London")


@pytest.mark.slow
def test_own_data_guide_runs_as_written(hub, tmp_path):
    guide = ROOT / "docs/your-own-data.md"
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for block in read_code_blocks(guide, "sh"):
        run_python("-m", "hf_tbcnn", *shlex.split(block)[1:], cwd=tmp_path, **hub.environment)
    output = run_python("-c", read_code_blocks(guide, "python")[0], **hub.environment).stdout
    assert output == read_code_blocks(guide, "text")[0]


@pytest.mark.slow
def test_own_data_guide_goes_from_an_export_to_facts_in_plain_text(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    *commands, last = map(shlex.split, read_code_blocks(ROOT / "docs/your-own-data.md", "console")[0].splitlines())
    assert [run_cli(*command[2:])[0] for command in commands] == [0, 0]
    output = run_python("-m", "hf_tbcnn", *last[5:], stdin=last[2]).stdout
    assert re.findall(r"\d\.\d\d +(\w+) +(\w+) +(\w+)", output) == [("ratatouille", "contains", "thyme")]


def test_graph_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(read_code_blocks(ROOT / "docs/graphs.md", "python")[0])
    assert re.search(r"Marie Curie +place of birth +Warsaw +2", capsys.readouterr().out)


@pytest.mark.slow
def test_custom_encoder_example_runs(tmp_path):
    (example,) = read_code_blocks(ROOT / "docs/hugging-face.md", "python")[-1:]
    assert float(run_python("-c", example, cwd=tmp_path).stdout.split()[-1]) > 0.8


@pytest.mark.slow
def test_stock_trainer_example_runs(tmp_path):
    assert (
        "eval_loss"
        in run_python("-c", read_code_blocks(ROOT / "docs/hugging-face.md", "python")[0], cwd=tmp_path).stdout
    )


def test_api_page_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in hf_tbcnn.__all__ if f"`{name}" not in page] == []


@pytest.mark.slow
def test_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {name: getattr(hf_tbcnn, name) for name in hf_tbcnn.__all__}
    model, processor = create_small_model("bags")
    train = prepare_dataset(read_sample_rows(), processor, model.config)
    names |= {
        "model": model,
        "processor": processor,
        "train": train,
        "torch": torch,
        "pipeline": pipeline,
        "evaluate": evaluate,
    }
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder()
    with patch.dict(ENCODERS["bags"]):
        for name in filter(lambda name: callable(names[name]), hf_tbcnn.__all__):
            for test in finder.find(names[name], name, extraglobs=vars(sys.modules[names[name].__module__]) | names):
                runner.run(test)
    assert runner.failures == 0 and runner.tries > 25
