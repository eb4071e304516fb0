import stat

import pytest

from hf_tbcnn.output.formats import WRITERS

from helpers import snapshot_files

TEXT = "Marie Curie was born in Warsaw."


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text(TEXT)
    return tmp_path / "texts"


@pytest.mark.parametrize("names", [["missing.txt"], ["texts/a.txt", "missing.txt"], ["empty"], ["bad.jsonl"]])
def test_failed_extraction_keeps_the_old_output(run_cli, tmp_path, corpus, names):
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.jsonl").write_text("{oops")
    (output := tmp_path / "old.csv").write_text("earlier results")
    status, _, error = run_cli("extract", *map(tmp_path.joinpath, names), "--output", output, "--overwrite")
    assert status == 1 and "is unchanged" in error and output.read_text() == "earlier results"


@pytest.mark.parametrize("command", ["extract", "entities", "parse"])
def test_output_never_replaces_an_input(run_cli, tmp_path, corpus, command):
    (link := tmp_path / "link.txt").symlink_to(corpus / "a.txt")
    for output in (corpus / "a.txt", link):
        source = corpus / "a.txt" if command == "parse" else corpus
        assert "would replace the input" in run_cli(command, source, "--output", output, "--overwrite")[2]
    assert link.read_text() == TEXT


@pytest.mark.parametrize("output_format", WRITERS)
def test_output_in_the_input_directory_is_not_read_back(run_cli, corpus, output_format):
    arguments = ["extract", corpus, "--format", output_format, "--output", corpus / "facts.txt", "--overwrite"]
    assert run_cli(*arguments)[0] == 0
    first_files = snapshot_files(corpus)
    assert run_cli(*arguments)[0] == 0 and snapshot_files(corpus) == first_files
    assert any(b"Warsaw" in content for name, content in first_files.items() if name.startswith("facts.txt"))


def test_overwriting_keeps_the_mode_and_the_link(run_cli, tmp_path, corpus):
    (target := tmp_path / "target.csv").touch(0o640)
    (link := tmp_path / "link.csv").symlink_to(target)
    assert run_cli("extract", corpus, "--output", link, "--overwrite")[0] == 0
    assert link.is_symlink() and "Warsaw" in target.read_text() and stat.S_IMODE(target.stat().st_mode) == 0o640
