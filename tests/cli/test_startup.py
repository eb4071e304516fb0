import re

import pytest

from hf_tbcnn import (
    SAMPLE,
)

from helpers import (
    ROOT,
    run_python,
)


@pytest.mark.slow
def test_success_prints_nothing_on_stderr_and_errors_still_show():
    assert run_python("-m", "hf_tbcnn", "extract", ROOT / "examples/article.txt").stderr == ""
    result = run_python("-m", "hf_tbcnn", "extract", "missing.txt", check=False)
    assert result.returncode == 1 and "missing.txt: No such file" in result.stderr and "nanobind" not in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        *(line.split() for line in ("--help", "extract --help", "extract", "train --help", "train", "compare")),
        *([command, SAMPLE / "test.jsonl"] for command in ("paths", "inspect")),
        ["convert", SAMPLE / "test.jsonl", "--output", "rows.jsonl"],
        ["evaluate", "--gold", SAMPLE / "test.jsonl", "--predictions", SAMPLE / "test.jsonl"],
    ],
)
def test_commands_without_a_model_do_not_import_torch(arguments, tmp_path):
    imports = run_python("-X", "importtime", "-m", "hf_tbcnn", *arguments, cwd=tmp_path, check=False).stderr
    assert "hf_tbcnn.cli" in imports and not re.search(r"\| +torch$", imports, re.MULTILINE)


def test_relations_command_lists_ids_names_and_types(run_cli):
    output = run_cli("relations")[1]
    assert re.search(r"^P19 +place of birth$", output, re.MULTILINE) and "Entity types: LOC, MISC" in output
