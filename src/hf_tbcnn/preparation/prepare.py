"""`prepare_dataset`: segmentation, parsing and tokenisation of a corpus, done once."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from ..configuration_tbcnn import TreeCNNConfig
from ..core.documents import Document, describe_document
from ..core.errors import InputError
from ..core.memory import pause_garbage_collection
from ..data.arrow_cache import create_dataset, get_cache_key
from ..data.labels import find_distinct_values, read_column
from ..data.schema import enumerate_documents, to_dataset
from ..processing_tbcnn import TreeCNNProcessor
from .bag_rows import BagCodec
from .passage_rows import PassageCodec
from .rows import PREPARED_FEATURES, RowCodec

logger = logging.getLogger(__name__)

_ROW_FORMAT_VERSION = 2
_CODECS: dict[str, type[RowCodec]] = {"bags": BagCodec, "documents": PassageCodec}
_MISMATCH = "the rows were prepared with another processor or label set. Call prepare_dataset with this model's."


@pause_garbage_collection()
def prepare_dataset(dataset: Any, processor: TreeCNNProcessor, config: TreeCNNConfig) -> Dataset:
    """Segment, parse and tokenise a corpus, for `TreeCNNCollator`.

    Args:
        dataset: a `Dataset` or records, in any supported form. A prepared dataset is returned unchanged.
        processor, config: those of the model.

    Returns:
        A dataset with one self-contained row per bag or passage. It can be shuffled, selected, saved and loaded.
        It is on disk if `dataset` is.

    Example:
        >>> train = prepare_dataset(read_dataset(SAMPLE / "train.jsonl"), processor, model.config)
    """
    codec, fingerprint = create_codec(processor, config), compute_fingerprint(processor, config)
    if is_prepared(dataset):
        check_fingerprints(pc.unique(read_column(dataset, "fingerprint")).to_pylist(), fingerprint)
        return dataset

    if config.kept_labels:
        dataset = list(dataset) if isinstance(dataset, Iterator) else dataset
        absent = set(config.kept_labels) - set(find_distinct_values(to_dataset(dataset), "facts", "relation"))
        codec.default_labelled_relations = [label for label in config.labels if label not in absent]

    def create_batches() -> Iterator[pa.RecordBatch]:
        for columns in codec.encode_documents(_check_labelling(enumerate_documents(dataset))):
            fingerprints = [fingerprint] * len(columns["arrays"])
            yield pa.RecordBatch.from_pydict({**columns, "fingerprint": fingerprints}, PREPARED_FEATURES.arrow_schema)

    cache_key = get_cache_key(dataset, fingerprint, processor.loaded_parser.fingerprint, config.kept_labels)
    prepared = create_dataset(create_batches, PREPARED_FEATURES, cache_key)
    if not len(prepared):
        raise InputError("the data has no entity pairs to score. Check its entities.")
    _warn_of_unscored_facts(prepared, config)
    return prepared


def is_prepared(dataset: Any) -> bool:
    return isinstance(dataset, Dataset) and {"arrays", "fingerprint"} <= set(dataset.column_names)


def create_codec(processor: TreeCNNProcessor, config: TreeCNNConfig) -> RowCodec:
    if config.task != processor.task:
        raise InputError(f"the model's task is {config.task}, but the processor's is {processor.task}.")
    return _CODECS[config.task](processor, config)


def compute_fingerprint(processor: TreeCNNProcessor, config: TreeCNNConfig) -> str:
    """Hash the settings that determine the meaning of the ids in prepared rows."""
    names = ("task", "entity_types", "pair_types", "path_kinds", "normalize", "preserve_spacing", "split_articles")
    vocabulary, parser = processor.tokenizer.get_vocab(), processor.loaded_parser
    settings = [
        _ROW_FORMAT_VERSION,
        config.labels,
        sorted(vocabulary, key=vocabulary.get),
        parser.fingerprint or parser.name,
        processor.context_vectors and processor.builtin_parser.encoder.fingerprint,
    ]
    return hashlib.sha256(json.dumps(settings + [getattr(processor, name) for name in names]).encode()).hexdigest()[:16]


def check_fingerprints(fingerprints: Iterable[str], expected: str) -> None:
    if set(fingerprints) - {expected}:
        raise InputError(_MISMATCH)


def check_trainable(prepared: Dataset, config: TreeCNNConfig) -> None:
    if read_column(prepared, "labels").null_count:
        raise InputError("the training data has no labels. Label it, with NA for no relation.")
    if unknown := count_unscored_relations(prepared).keys() - config.label2id.keys():
        raise InputError(f"the model lacks the relation {min(unknown)!r} of the training data. Use relabelled_model().")


def count_source_rows(prepared: Dataset) -> int:
    return len(pc.unique(pc.list_flatten(read_column(prepared, "source_rows"))))


def count_unscored_relations(prepared: Dataset) -> Counter[str]:
    return Counter(pc.list_flatten(read_column(prepared, "unscored_relations")).to_pylist())


def _check_labelling(documents: Iterable[tuple[int, Document]]) -> Iterator[tuple[int, Document]]:
    """Pass the documents through, and raise if only some are labelled."""
    examples: dict[bool, Document] = {}
    for row, document in documents:
        examples.setdefault(document["facts"] is not None, document)
        if len(examples) > 1:
            raise InputError(
                f"{describe_document(examples[False])} has no labels, though other rows have. "
                "Label it, with NA for no relation."
            )
        yield row, document


def _warn_of_unscored_facts(prepared: Dataset, config: TreeCNNConfig) -> None:
    counts = count_unscored_relations(prepared)
    unknown = Counter({relation: count for relation, count in counts.items() if relation not in config.label2id})
    if unknown:
        relations = ", ".join(f"{relation} ({count})" for relation, count in unknown.most_common())
        logger.warning(
            "%d gold facts count as misses, because the model lacks their relations: %s", unknown.total(), relations
        )
    if unreached_count := counts.total() - unknown.total():
        logger.warning(
            "%d gold facts cannot be trained on or found: no sentence or path joins their entities.", unreached_count
        )
