"""The Python interface to merged facts and to the output formats."""

import html
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..core.files import FilePath
from ..features.inputs import is_single_input, iter_chunks, iter_records
from ..graph.aliases import read_aliases
from ..graph.merging import extract_merged_facts
from ..graph.results import ExtractionResult, Fact
from ..loading import load_checkpoint
from ..pipeline_tbcnn import RelationExtractionPipeline
from .formats import WRITERS, open_outputs
from .options import DEFAULT_BASE_IRI, WriterOptions
from .rows import CSV_COLUMNS, tabulate_fact


class KnowledgeGraph:
    """The merged facts of a corpus, as `extract_graph` returns them. A notebook shows it as the review page.

    Attributes:
        facts: best first, as `extract --merge --format jsonl` writes them.
    """

    def __init__(self, result: ExtractionResult, options: WriterOptions) -> None:
        self.facts, self._result, self._options = result.facts, result, options

    def to_pandas(self) -> pd.DataFrame:
        return facts_to_pandas(self.facts)

    def save(self, path: FilePath, format: str | None = None, base_iri: str = DEFAULT_BASE_IRI) -> None:
        """Write any format of `extract`, by default the one that the suffix names. An existing file is replaced."""
        if (format := format or Path(path).suffix[1:].lower()) not in WRITERS:
            raise InputError(f"format must be one of {list(WRITERS)}, got {format!r}.")
        with open_outputs(WRITERS[format].list_paths(Path(path))) as files:
            WRITERS[format].write(
                [self._result._replace(facts=self.facts)], *files, self._options._replace(base_iri=base_iri)
            )

    def __repr__(self) -> str:
        return f"KnowledgeGraph({len(self.facts)} facts from {len(self._result.documents)} documents)"

    def _repr_html_(self) -> str:
        WRITERS["html"].write([self._result._replace(facts=self.facts)], page := io.StringIO(), self._options)
        return (
            '<iframe sandbox="allow-scripts allow-downloads allow-forms" style="width: 100%; height: 640px; border: 0" '
            f'srcdoc="{html.escape(page.getvalue())}"></iframe>'
        )


def extract_graph(
    inputs: Any,
    extractor: RelationExtractionPipeline | None = None,
    *,
    aliases: Mapping[str, str] | FilePath | None = None,
    threshold: float | None = None,
    relations: Sequence[str] | None = None,
) -> KnowledgeGraph:
    """Extract facts and merge them across documents, as `hf-tbcnn extract --merge` does.

    Args:
        inputs: anything that the pipeline takes. A document without a title is named by its index.
        extractor: a `"relation-extraction"` pipeline. By default, the bundled extractor's.
        aliases: maps names to the name of their entity, or is a table with the columns `alias` and `name`.
        threshold, relations: as for the pipeline, whose own are the defaults.

    Example:
        >>> graph = extract_graph(["Ada Lovelace was born in London.", "Ada Lovelace, born in London, wrote notes."])
        >>> graph.to_pandas()[["head", "label", "tail", "document_count"]].values.tolist()
        [['Ada Lovelace', 'place of birth', 'London', 2]]
    """
    if extractor is None:
        model, processor = load_checkpoint()
        extractor = RelationExtractionPipeline(model=model, processor=processor)
    given = {name: value for name, value in (("threshold", threshold), ("relations", relations)) if value is not None}
    options = extractor.resolve_options(**given)[0]
    documents, input_count, titles = [], 0, set()
    for chunk in iter_chunks([inputs] if is_single_input(inputs) else iter_records(inputs)):
        documents += extractor.preprocess(chunk, input_count).documents
        input_count += len(chunk)
    for index, document in enumerate(documents):
        title = document["title"] or str(index)
        documents[index] = {**document, "title": f"{title} ({index})" if title in titles else title}
        titles.add(title)
    aliases = aliases if aliases is None or isinstance(aliases, Mapping) else read_aliases(aliases)
    result = extract_merged_facts(extractor, documents, aliases, **options)
    return KnowledgeGraph(result, WriterOptions.from_pipeline(extractor))


def facts_to_pandas(facts: Iterable[Fact] | Iterable[list[Fact]]) -> pd.DataFrame:
    """Return a row for each fact, with the columns of `extract --format csv`.

    Args:
        facts: the pipeline's result for one input or for several.

    Example:
        >>> facts_to_pandas(pipeline("relation-extraction")("Marie Curie was born in Warsaw."))["tail"].tolist()
        ['Warsaw']
    """
    rows = [tabulate_fact(fact) for item in facts for fact in (item if isinstance(item, list) else [item])]
    return pd.DataFrame(rows, columns=CSV_COLUMNS)
