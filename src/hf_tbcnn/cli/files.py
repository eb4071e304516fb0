"""The input and output files of commands."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..core.errors import InputError
from ..core.files import FilePath, check_not_input, is_same_file
from ..data.readers import READABLE_SUFFIXES, READERS_BY_NAME
from ..data.readers.gda import is_gda_directory
from ..data.text_files import get_suffix
from ..output.formats import is_extraction_output, open_outputs

logger = logging.getLogger(__name__)


def add_files_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="text or annotated files, directories, or - for standard input"
    )


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--column_mapping", help="YOURS=OURS,... such as body=text,name=title")
    add_format_arguments(parser)


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of the input files; by default, UTF-8")
    parser.add_argument("--input_format", choices=list(READERS_BY_NAME), help="by default, it is told from the content")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, help="a file to write, instead of standard output")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def check_output(path: Path | None, overwrite: bool, input_paths: Iterable[FilePath]) -> None:
    """Raise if writing `path` would replace an input, or replace anything without `overwrite`."""
    if path is None or str(path) == "-" or not path.exists():
        return
    check_not_input(path, input_paths)
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Choose another name, or redirect standard output to it.")
    if not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Open standard output, or a file that replaces `path` only if the block succeeds."""
    with open_outputs([path]) as (file,):
        yield file


def find_input_files(names: Sequence[str]) -> list[str]:
    """Expand directories recursively, skipping hidden files and, with a notice, other types and earlier outputs."""
    files = []
    for name in names:
        if not Path(name).is_dir() or is_gda_directory(Path(name)):
            files.append(name)
            continue
        for path in filter(Path.is_file, sorted(Path(name).rglob("*"))):
            if any(part.startswith(".") for part in path.relative_to(name).parts) or not path.stat().st_size:
                continue
            if path.suffix == ".txt" and path.with_suffix(".ann").is_file() and path.with_suffix(".ann").stat().st_size:
                continue  # the brat reader reads it with its annotations
            if get_suffix(path) not in READABLE_SUFFIXES:
                logger.warning("Skipping %s: not a text or data file.", path)
            elif any(is_same_file(path, descriptor) for descriptor in (1, 2)) or _is_earlier_output(path):
                logger.warning("Skipping %s: it is an output of hf-tbcnn.", path)
            else:
                files.append(str(path))
    return files


def _is_earlier_output(path: Path) -> bool:
    try:
        return is_extraction_output(path)
    except OSError:  # the reader reports an unreadable file
        return False
