"""Label files, and the labels of a dataset."""

import logging
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from ..core.documents import NO_RELATION
from ..core.errors import InputError
from ..core.files import FilePath
from ..records.validation import create_gold_facts
from .text_files import format_location, get_suffix, load_json, read_numbered_lines

logger = logging.getLogger(__name__)


def read_labels(path: FilePath) -> list[str]:
    """Return the relations of a label file, without the negative class, in the order of their ids."""
    numbers = read_label_ids(path)
    return [fact["relation"] for fact in create_gold_facts(0, 1, sorted(numbers, key=numbers.__getitem__))]


def read_label_ids(path: FilePath) -> dict[str, int]:
    """Read a `rel2id.json` or `relation2id.txt`."""
    if get_suffix(path) == ".json":
        numbers = load_json(path)
        if isinstance(numbers, list) and numbers and isinstance(numbers[-1], dict):
            numbers = numbers[-1]  # CasRel keeps the mapping in both directions
        if not isinstance(numbers, dict) or not all(isinstance(number, int) for number in numbers.values()):
            raise InputError(f'{path}: not a label file. Write {{"relation": number, ...}}.')
    else:
        numbers = {}
        for line_number, line in read_numbered_lines(path):
            fields = line.strip().rsplit(None, 1)
            if len(fields) == 2 and fields[1].isdecimal():
                numbers[fields[0]] = int(fields[1])
            elif fields and (numbers or not line.strip().isdecimal()):
                raise InputError(
                    f"{format_location(path, line_number)}: not a label. Write the relation, a space and its number."
                )
    return numbers


def read_column(dataset: Dataset, name: str) -> pa.ChunkedArray:
    return dataset.select_columns([name]).with_format("arrow")[:][name]


def find_distinct_values(dataset: Dataset, name: str, field: str) -> list[str]:
    """Return the sorted distinct values of `field` in the column `name`, which holds lists of records."""
    return sorted(
        pc.unique(pc.struct_field(pc.list_flatten(read_column(dataset, name)), field)).drop_null().to_pylist()
    )


def choose_labels(train: Dataset, listed_labels: Sequence[str] | None = None) -> list[str]:
    """Return the negative class, then `listed_labels`, then the other relations of `train`."""
    known = [label for label in listed_labels or [] if label != NO_RELATION]
    added = sorted(set(find_distinct_values(train, "facts", "relation")) - {NO_RELATION, *known})
    if listed_labels and added:
        logger.warning("Added %d relations that the label file lacks: %s", len(added), ", ".join(added))
    return [NO_RELATION, *known, *added]
