"""The input and output types of a reader."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TextIO

from ...core.documents import Document
from ...core.errors import InputError
from ...core.files import FilePath
from ...records.flat import ColumnMapping
from ..text_files import get_suffix

SAMPLE_SIZE = 1 << 16


@dataclass
class Source:
    """An input to detect and read. It is opened on first use and read once, so it can be a pipe."""

    path: FilePath
    column_mapping: ColumnMapping
    allow_plain_text: bool
    open_file: Callable[[], TextIO]

    @property
    def suffix(self) -> str:
        return get_suffix(self.path)

    @cached_property
    def file(self) -> TextIO:
        return self.open_file()

    @cached_property
    def sample(self) -> str:
        """The start of the text. `file` is positioned after it."""
        sample = self.file.read(SAMPLE_SIZE)
        if "\0" in sample:
            raise InputError(f"{self.path}: it holds NUL characters. If it is UTF-16 text, add --encoding utf-16.")
        if sample.startswith("version https://git-lfs.github.com/spec/"):
            raise InputError(f"{self.path}: it is a Git LFS pointer, not the data. Fetch the file with: git lfs pull")
        return sample

    @cached_property
    def first_line(self) -> str:
        """The first line that is not blank, without its line end."""
        return next((line.rstrip("\r\n") for line in io.StringIO(self.sample, newline="") if line.strip()), "")

    def read_lines(self) -> Iterator[tuple[int, str]]:
        """Yield all lines, including the sample's, with their numbers."""
        return enumerate(chain(io.StringIO(self.sample + self.file.readline(), newline=""), self.file), 1)

    def read_text(self) -> str:
        return self.sample + self.file.read()


class Entry(NamedTuple):
    """One record. Parsing is deferred, so that an invalid record does not stop the reader."""

    line_number: int  # 0 in a format without lines
    parse: Callable[[], list[Document]]


def create_error_entry(line_number: int, message: str) -> Entry:
    def raise_error() -> list[Document]:
        raise InputError(message)

    return Entry(line_number, raise_error)
