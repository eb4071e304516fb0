"""Extraction from many files: invalid records are isolated, and chunks are shared among processes."""

import argparse
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..core.documents import is_local_id
from ..core.errors import InputError
from ..core.memory import pause_garbage_collection
from ..data.readers import read_records
from ..features.inputs import iter_chunks
from ..graph.aliases import read_aliases
from ..graph.merging import extract_merged_facts
from ..graph.results import ExtractionResult
from ..inference.facts import create_relation_mask, format_entities, iter_entities, unify_names
from ..layers.threads import get_default_device, set_thread_count
from ..loading import load_checkpoint
from ..output.formats import WRITERS, open_outputs
from ..output.options import WriterOptions
from ..pipeline_tbcnn import RelationExtractionPipeline
from ..records.flat import parse_column_mapping
from ..text.mentions import locate_mentions

Outcome = ExtractionResult | str
"""A record's result, or its error message."""


class FileExtraction:
    """Runs a pipeline over files, and counts the files and records that fail."""

    def __init__(
        self, files: list[str], args: argparse.Namespace, parser: str | None = None, threshold: float | None = None
    ) -> None:
        set_thread_count()
        self._files, self._column_mapping = files, parse_column_mapping(args.column_mapping)
        self._process_count, self.rank, device = int(os.environ.get("WORLD_SIZE", 1)), 0, get_default_device()
        if self._process_count > 1:
            from accelerate import PartialState

            state = PartialState(cpu=device.type == "cpu")
            self.rank, device = state.process_index, state.device
        model, processor = load_checkpoint(args.model, parser)
        self.pipeline = RelationExtractionPipeline(
            model=model.to(device), processor=processor, ner=args.ner, device=device, threshold=threshold
        )
        if args.ner:
            self.pipeline.entity_finder  # noqa: B018  # report a tagger that cannot load once, not per record
        self._failure_count, self._success_count, self._has_unread_file = 0, 0, False

    def iter_results(self, options: dict[str, Any] | None) -> Iterator[ExtractionResult]:
        """Yield each valid record's result, in input order. Without pipeline `options`, find only the entities."""
        outcomes = self._map_chunks(partial(self._process_records, options), iter_chunks(self._read_records()))
        names: dict[str, str] = {}
        for outcome in tqdm(outcomes, desc="Extracting", unit=" documents", delay=4, disable=self.rank > 0):
            if isinstance(outcome, str):
                self._report_failure(outcome)
            else:
                self._success_count += 1
                entities = chain(*outcome.entities, *map(iter_entities, outcome.facts))
                unify_names(_qualify_local_ids(entities, outcome.documents[0]["title"]), names)
                yield outcome

    def write_output(
        self, results: Iterator[ExtractionResult], write: Callable[..., None], paths: list[Path | None]
    ) -> int:
        """Write the results in the main process, and return the exit status. A missing input replaces no file."""
        if self.rank > 0:
            deque(results, maxlen=0)
            return 0
        with open_outputs(paths) as files:
            write(results, *files)
            existing = next((path for path in paths if path is not None and path.is_file()), None)
            if existing and (self._has_unread_file or not self._success_count):
                reason = "an input could not be read" if self._failure_count else "the input has no documents"
                raise InputError(f"{existing} is unchanged, because {reason}. Fix that, or choose another --output.")
        if self._failure_count:
            print(f"error: {self._failure_count} could not be read. The rest is written.", file=sys.stderr)
        return 1 if self._failure_count else 0

    def _report_failure(self, error: object) -> None:
        self._failure_count += 1
        if self.rank == 0:
            tqdm.write(f"error: {error}", file=sys.stderr)

    def _read_records(self) -> Iterator[dict[str, Any]]:
        """Yield pipeline inputs with their `location`, which is also the default title and marks a repeated one."""
        seen_titles: set[str] = set()
        for file in self._files:
            try:
                for location, documents in read_records(
                    file, self._column_mapping, allow_plain_text=True, on_error=self._report_failure
                ):
                    if len(documents) == 1:
                        title = documents[0]["title"]
                        if title is not None:
                            title = f"{title} ({location})" if title in seen_titles else title
                            seen_titles.add(title)
                        yield {**documents[0], "title": title or location, "location": location}
                    else:
                        bag = [
                            {**document, "title": f"{document['title'] or location}, sentence {index}"}
                            for index, document in enumerate(documents)
                        ]
                        yield {"bag": bag, "location": location}
            except InputError as error:
                self._has_unread_file = True
                self._report_failure(error)

    @pause_garbage_collection()
    def _process_records(self, options: dict[str, Any] | None, records: list[dict[str, Any]]) -> list[Outcome]:
        """Process a chunk. If it fails, bisect it until the invalid records are isolated."""
        pipeline = self.pipeline
        try:
            with pipeline.processor.share_word_states():
                inputs = pipeline.preprocess(records)
                predictions = None if options is None else pipeline.forward(inputs, **options)
            if predictions is not None:
                facts = pipeline.postprocess((inputs, predictions))
            else:
                facts = [[] for _ in records]
                for document in inputs.documents:
                    locate_mentions(document, pipeline.processor.loaded_parser.split_document(document))
            results = [ExtractionResult([], [], record_facts) for record_facts in facts]
            for index, document in zip(inputs.input_indices, inputs.documents, strict=True):
                results[index].documents.append(document)
                results[index].entities.append(format_entities(document))
            return list(results)
        except InputError as error:
            if len(records) == 1:
                return [f"{records[0]['location']}: {error}"]
        middle = len(records) // 2
        return self._process_records(options, records[:middle]) + self._process_records(options, records[middle:])

    def _map_chunks(
        self, function: Callable[[list[Any]], list[Outcome]], chunks: Iterator[list[Any]]
    ) -> Iterator[Outcome]:
        """Each process reads all chunks, and processes one chunk of each round."""
        for round_chunks in batched(chunks, self._process_count):
            outcomes = function(round_chunks[self.rank]) if self.rank < len(round_chunks) else []
            if self._process_count > 1:
                from accelerate.utils import gather_object

                outcomes = gather_object(outcomes)
            yield from outcomes


def extract_to_output(files: list[str], args: argparse.Namespace) -> int:
    """Run `hf-tbcnn extract`, and return its exit status."""
    aliases = None if args.aliases is None else read_aliases(args.aliases)
    extraction = FileExtraction(files, args, args.parser, args.threshold)
    pipeline = extraction.pipeline
    options = {"threshold": args.threshold, "relations": _parse_relations(args.relations, pipeline.model.config)}

    def merge_results() -> Iterator[ExtractionResult]:
        documents = [document for result in extraction.iter_results(None) for document in result.documents]
        if extraction.rank == 0:
            yield extract_merged_facts(pipeline, documents, aliases, **options)

    results = merge_results() if args.merge or args.aliases else extraction.iter_results(options)
    writer, writer_options = WRITERS[args.format], WriterOptions.from_pipeline(pipeline, args.base_iri)
    return extraction.write_output(
        results, partial(writer.write, options=writer_options), writer.list_paths(args.output)
    )


def _qualify_local_ids(entities: Iterable[dict[str, Any]], title: str | None) -> Iterator[dict[str, Any]]:
    """Append the document's title to an id such as `T1`, so that one output never uses it for two entities."""
    for entity in entities:
        if is_local_id(entity["id"]):
            entity["id"] += f"@{title}"
        yield entity


def _parse_relations(values: list[str] | None, config: Any) -> list[str] | None:
    """Split each value at commas, unless it is a relation name that contains them."""
    if values is None:
        return None
    known = {name.casefold() for name in [*config.labels, *(config.relation_names or {}).values()]}
    names = (name.strip() for value in values for name in ([value] if value.casefold() in known else value.split(",")))
    relations = list(filter(None, names))
    create_relation_mask(config, relations)
    return relations
