"""`pipeline("relation-extraction")`: the route from inputs to facts."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from transformers import Pipeline

from .configuration_tbcnn import PIPELINE_TASK
from .core.documents import Document
from .core.errors import InputError
from .core.files import FilePath
from .core.hub import pop_push_options
from .core.memory import pause_garbage_collection
from .features.examples import BagKeyFunction
from .features.inputs import Inputs, is_single_input, iter_chunks, iter_records
from .inference.facts import Fact, FactFormatter, create_relation_mask, filter_by_types, iter_entities, unify_names
from .inference.scorers import SCORERS
from .inference.scoring import RelationPrediction, deduplicate_predictions
from .layers.threads import get_default_device
from .processing_tbcnn import TreeCNNProcessor
from .text.entity_finder import EntityFinder

_CALL_OPTIONS = ("threshold", "relations", "top_k")


class RelationExtractionPipeline(Pipeline):
    """Extracts facts from a pair, a bag, a document or a plain string.

    One input gives a list of facts, sorted by descending score. A list, `DataFrame` or `Series` gives a list of such
    lists. A generator, `Dataset` or `KeyDataset` gives an iterator over them.

    Args:
        threshold: the minimum score. By default, the model's.
        relations: the labels or readable names to report. By default, all.
        top_k: the maximum number of facts per input. It applies after `threshold`.
        ner: a Hub token-classification model that finds the entities of plain text. By default, the checkpoint's
            own tagger, or else the bundled one.
        batch_size: the number of inputs that are prepared together. By default, about 300,000 characters.
        local_files_only: do not download `ner` or the processor.

    Example:
        >>> extract = pipeline("relation-extraction")
        >>> [fact["label"] for fact in extract("Marie Curie was born in Warsaw.", top_k=1)]
        ['place of birth']
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_feature_extractor = _load_video_processor = False
    processor: TreeCNNProcessor

    def __init__(self, *args: Any, ner: str | None = None, local_files_only: bool = False, **kwargs: Any) -> None:
        if kwargs.get("device") is None and get_default_device().type == "cpu":
            kwargs["device"] = "cpu"
        super().__init__(*args, **{"task": PIPELINE_TASK, **kwargs})
        self.ner, self.local_files_only = ner, local_files_only
        if self.processor is None:
            self.processor = TreeCNNProcessor.from_pretrained(
                self.model.name_or_path, local_files_only=local_files_only
            )
        self.model.eval()
        self.processor.to(self.device)

    @cached_property
    def entity_finder(self) -> EntityFinder:
        processor = self.processor
        return EntityFinder(
            self.ner,
            processor.entity_types,
            processor.numeric_entities,
            self.device,
            processor.resolve_anaphors,
            processor.tagger,
            processor.get_word_encoder(),
            local_files_only=self.local_files_only,
        )

    def __call__(self, inputs: Any, batch_size: int | None = None, **parameters: Any) -> Any:
        options = self.resolve_options(**parameters)
        if is_single_input(inputs):
            return next(self._stream_facts([inputs], None, *options))
        results = self._stream_facts(iter_records(inputs), batch_size or self._batch_size, *options)
        return list(results) if isinstance(inputs, list | tuple) or hasattr(inputs, "iloc") else results

    def resolve_options(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the options of `forward` and of `postprocess`: a call's, over those of the constructor."""
        _, forward_options, postprocess_options = self._sanitize_parameters(**parameters)
        return self._forward_params | forward_options, self._postprocess_params | postprocess_options

    def _stream_facts(
        self, records: Iterable[Any], batch_size: int | None, forward_options: dict, postprocess_options: dict
    ) -> Iterator[list[Fact]]:
        first_index, names = 0, dict[str, str]()
        for chunk in iter_chunks(records, batch_size):
            with pause_garbage_collection(), self.processor.share_word_states():
                inputs = self.preprocess(chunk, first_index)
                results = self.postprocess(
                    (inputs, self.forward(inputs, **forward_options)), first_index, **postprocess_options
                )
            unify_names((entity for facts in results for fact in facts for entity in iter_entities(fact)), names)
            yield from results
            first_index += len(chunk)

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := set(parameters) - {*_CALL_OPTIONS, "num_workers"}:
            raise InputError(
                f"unknown options {sorted(unknown)}. A call takes {', '.join(_CALL_OPTIONS)} and batch_size."
            )
        threshold, top_k = parameters.get("threshold"), parameters.get("top_k")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold must be in [0, 1], got {threshold}.")
        if top_k is not None and not (isinstance(top_k, Integral) and int(top_k) > 0):
            raise InputError(f"top_k must be a positive integer or None, got {top_k!r}.")
        forward_options = {name: value for name, value in parameters.items() if name in ("threshold", "relations")}
        return {}, forward_options, {"top_k": top_k} if "top_k" in parameters else {}

    def preprocess(self, records: list[Any], first_index: int = 0) -> Inputs:
        """Parse the records, and find the entities of those that are plain text."""
        inputs = Inputs.from_records(records, first_index, allow_plain_text=True)
        documents = inputs.documents
        if plain := [index for index, document in enumerate(documents) if document["entities"] is None]:
            for index, found in zip(
                plain, self.entity_finder([documents[index]["text"] for index in plain]), strict=True
            ):
                documents[index] = {**found, "title": documents[index]["title"]}
        return inputs

    def forward(self, inputs: Inputs, **options: Any) -> list[RelationPrediction]:
        """Score the inputs. The scorer packs batches and moves them to the device, so the base method is bypassed."""
        predictions = self.predict_relations(inputs.documents, inputs.get_bag_key, **options)
        return deduplicate_predictions(predictions, inputs.input_indices)

    _forward = forward

    def predict_relations(
        self,
        documents: Sequence[Document],
        get_bag_key: BagKeyFunction,
        threshold: float | None = None,
        relations: Collection[str] | None = None,
    ) -> Iterator[RelationPrediction]:
        config = self.model.config
        allowed = create_relation_mask(config, relations)
        min_score = np.float32(config.threshold if threshold is None else threshold)
        scorer = SCORERS[config.task](self.model, self.processor.create_examples(documents, get_bag_key))
        for batch in scorer.score_batches(scorer.plan_batches()):
            predictions = scorer.decode_predictions(batch, (batch.scores >= min_score) & allowed)
            yield from filter_by_types(predictions, documents, config)

    def postprocess(
        self, outputs: tuple[Inputs, list[RelationPrediction]], first_index: int = 0, top_k: int | None = None
    ) -> list[list[Fact]]:
        inputs, predictions = outputs
        format_fact = FactFormatter(self.model.config, inputs.documents, inputs.get_document_names(first_index))
        facts: dict[int, list[Fact]] = {index: [] for index in inputs.input_indices}
        for prediction in predictions:
            if len(input_facts := facts[inputs.input_indices[prediction.document]]) != top_k:
                input_facts.append(format_fact(prediction))
        return list(facts.values())

    def save_pretrained(self, save_directory: FilePath, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Save the model and the processor, and optionally upload both."""
        push_options = pop_push_options(save_directory, kwargs)
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)
        if push_to_hub:
            self.push_to_hub(**push_options)

    def push_to_hub(self, *args: Any, **kwargs: Any) -> Any:
        uploaded = copy.copy(self)
        uploaded.processor = self.processor.copy_for_upload()
        return Pipeline.push_to_hub(uploaded, *args, **kwargs)
