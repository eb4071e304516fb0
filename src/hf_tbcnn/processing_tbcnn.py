"""The processor: a tokenizer and a parser that convert records to packed batches."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import BatchFeature, PreTrainedTokenizerBase, ProcessorMixin
from transformers.utils import cached_file

from .core.checkpoint_code import write_checkpoint_code
from .core.documents import Document, describe_document
from .core.errors import InputError
from .core.files import FilePath
from .core.hub import pop_push_options, strip_local_path
from .core.memory import pause_garbage_collection
from .core.normalization import validate_normalizers
from .features.bags import BagBuilder
from .features.examples import BagKeyFunction, ExampleBuilder, Examples, get_entity_id_key
from .features.inputs import Inputs, is_single_input, iter_records
from .features.packing import WindowFormat
from .features.passages import PassageBuilder
from .features.paths import DEFAULT_KINDS, encode_path_kinds
from .features.tokenized_documents import DocumentTokenizer
from .features.vocabulary import tokenize_forms
from .layers.word_encoder import ENCODER_FILE, BiLSTMWordEncoder
from .syntax.cache import parse_corpus
from .syntax.parsers import PARSER_FILE, BuiltinParser, Parser
from .syntax.registry import load_parser
from .syntax.trees import to_brackets
from .text.special_pieces import get_special_pieces
from .text.tagger import TAGGER_ENCODER_FILE, TAGGER_FILE, MentionTagger

WEIGHT_FILES = (ENCODER_FILE, PARSER_FILE, TAGGER_ENCODER_FILE, TAGGER_FILE)
HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder", "proxies")

_EXAMPLE_BUILDERS: dict[str, type[ExampleBuilder]] = {"bags": BagBuilder, "documents": PassageBuilder}


class TreeCNNProcessor(ProcessorMixin):
    """Prepares pairs, bags and documents for `TreeCNNForRelationExtraction`.

    Args:
        tokenizer: any fast tokenizer. A word's vector is the mean of its pieces' vectors.
        parser: `builtin`, `none`, `given`, `spacy:NAME` or `benepar:NAME_OR_DIRECTORY`.
        task: `bags` or `documents`, as in the model's config.
        entity_types: the model's entity types. Any other type is treated as missing.
        pair_types: the (head type, tail type) combinations to score, or None for all.
        path_kinds: any of `consecutive`, `multi-hop`, `default` and `document`.
        normalize: any of `lemmas`, `lowercase` and `digits`, applied after parsing.
        window_size: the maximum input length of the model's backbone, if it has one.
        numeric_entities: whether dates and numbers in plain text are entities.
        preserve_spacing: tokenise a word with a leading space only if the text has one. Otherwise all words get one.
        resolve_anaphors: whether pronouns and descriptions such as "the company" are mentions in plain text.
        split_articles: for documents, start a new passage at a paragraph that shares no entity with the previous ones.
        context_vectors: add the pretrained word encoder's vectors to each batch, for a model with a `context_size`.
        has_tagger: whether the checkpoint has its own tagger for plain text. Setting `tagger` sets it.
    """

    model_input_names = ["input_ids"]  # noqa: RUF012

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        parser: str = "builtin",
        task: str = "bags",
        entity_types: Sequence[str] = (),
        pair_types: Sequence[Sequence[str]] | None = None,
        path_kinds: Sequence[str] = DEFAULT_KINDS,
        normalize: Sequence[str] = (),
        window_size: int | None = None,
        numeric_entities: bool = True,
        preserve_spacing: bool = False,
        resolve_anaphors: bool = False,
        split_articles: bool = False,
        context_vectors: bool = False,
        has_tagger: bool = False,
    ) -> None:
        super().__init__(tokenizer)
        if task not in _EXAMPLE_BUILDERS:
            raise InputError(f"task must be one of {list(_EXAMPLE_BUILDERS)}, got {task!r}.")
        encode_path_kinds(path_kinds)
        self.parser, self.task, self.window_size = parser, task, window_size
        self.entity_types, self.path_kinds = list(entity_types), list(path_kinds)
        self.pair_types = None if pair_types is None else [list(types) for types in pair_types]
        self.numeric_entities, self.preserve_spacing = numeric_entities, preserve_spacing
        self.resolve_anaphors, self.split_articles = resolve_anaphors, split_articles
        self.normalize = validate_normalizers(normalize)
        self.context_vectors, self.has_tagger = context_vectors, has_tagger
        self._parser: Parser | None = None
        self._builtin_parser: BuiltinParser | None = None
        self._tagger: MentionTagger | None = None
        # A saved tokenizer may pad or truncate, and input text that spells a special token must stay text.
        tokenizer.backend_tokenizer.no_padding()
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.encode_special_tokens = True

    @property
    def uses_word_encoder(self) -> bool:
        return self.parser == BuiltinParser.name or self.context_vectors

    @property
    def builtin_parser(self) -> BuiltinParser:
        """The checkpoint's word encoder and parser, or else the bundled ones."""
        if self._builtin_parser is None:
            self._builtin_parser = BuiltinParser.load()
        return self._builtin_parser

    @property
    def tagger(self) -> MentionTagger | None:
        """The tagger that was trained with the model, if there is one."""
        return self._tagger

    @tagger.setter
    def tagger(self, tagger: MentionTagger | None) -> None:
        self._tagger, self.has_tagger = tagger, tagger is not None

    @property
    def loaded_parser(self) -> Parser:
        if self.parser == BuiltinParser.name:
            return self.builtin_parser
        if self._parser is None or self._parser.name != self.parser:
            self._parser = load_parser(self.parser)
        return self._parser

    @property
    def window_format(self) -> WindowFormat | None:
        if self.window_size is None:
            return None
        prefix, suffix = get_special_pieces(self.tokenizer)
        return WindowFormat(self.window_size - len(prefix + suffix), prefix, suffix, self.tokenizer.pad_token_id or 0)

    def __call__(self, inputs: Any, return_tensors: str = "pt") -> BatchFeature:
        """Pack one input or several into one batch.

        Args:
            inputs: a pair, a bag or a document with entities, or an iterable of them.

        Returns:
            The arguments of the model's `forward`. `pairs` is (pairs, 3): the input, head entity and tail entity of
            each row of the logits.

        Example:
            >>> batch = processor({"text": "Ada lived in London.", "h": {"pos": [0, 3]}, "t": {"pos": [13, 19]}})
            >>> batch["pairs"]
            tensor([[0, 0, 1]])
        """
        if return_tensors != "pt":
            raise InputError(f'return_tensors must be "pt", got {return_tensors!r}.')
        parsed = Inputs.from_records([inputs] if is_single_input(inputs) else iter_records(inputs))
        examples = self.create_examples(parsed.documents, parsed.get_bag_key)
        batch = examples.pack(np.arange(len(examples)))
        documents, *_ = batch["pairs"].unbind(1)
        documents.copy_(torch.tensor(parsed.input_indices, dtype=torch.long)[documents])
        return batch

    @pause_garbage_collection()
    def create_examples(
        self, documents: Iterable[Document], get_bag_key: BagKeyFunction = get_entity_id_key, use_cache: bool = False
    ) -> Examples:
        """Segment, parse and index a corpus. With `use_cache`, trees are stored on disk for later runs."""
        parser = self.loaded_parser
        tokenize_document = DocumentTokenizer(
            parser, self.entity_types, self.pair_types, self.preserve_spacing, self.split_articles
        )
        builder = _EXAMPLE_BUILDERS[self.task](get_bag_key, self.path_kinds)
        for index, document in enumerate(documents):
            try:
                builder.add_document(index, tokenize_document(document))
            except InputError as error:
                raise InputError(f"{describe_document(document)}: {error}") from None
        with self.share_word_states():
            table = tokenize_document.sentences.build_table(
                partial(parse_corpus, parser, use_cache=use_cache),
                partial(tokenize_forms, self.tokenizer, normalizers=self.normalize),
                self.builtin_parser.encoder if self.context_vectors else None,
            )
        return builder.build_examples(table, self.window_format)

    def get_word_encoder(self) -> BiLSTMWordEncoder | None:
        return self.builtin_parser.encoder if self.uses_word_encoder else None

    def share_word_states(self) -> AbstractContextManager:
        """Within the block, the tagger, the parser and the context vectors run the word encoder once per sentence."""
        return self.builtin_parser.encoder.share_states() if self.uses_word_encoder else nullcontext()

    def to(self, device: Any) -> Self:
        """Run the built-in parser and its word encoder on `device`. Batches are always returned on the CPU."""
        if self.uses_word_encoder:
            self.builtin_parser.encoder.to(device)
            self.builtin_parser.scorer.to(device)
        return self

    def format_trees(self, documents: Sequence[Document]) -> list[dict[tuple[int, int], str]]:
        """For each document, map the character span of each sentence to its bracketed tree."""
        analyses = list(map(self.loaded_parser.analyze_document, documents))
        sentences = [
            each.get_sentences(document["text"]) for document, (each, _) in zip(documents, analyses, strict=True)
        ]
        unparsed = [words for rows, (_, trees) in zip(sentences, analyses, strict=True) if not trees for words in rows]
        parsed = iter(self.loaded_parser.parse(unparsed))
        return [
            {
                segmentation.get_sentence_span(index): to_brackets(trees[index] if trees else next(parsed), words)
                for index, words in enumerate(rows)
            }
            for rows, (segmentation, trees) in zip(sentences, analyses, strict=True)
        ]

    def __getstate__(self) -> dict[str, Any]:
        """Omit an external parser, which may not be picklable and is loaded again on first use."""
        return {**self.__dict__, "_parser": None}

    def copy_without_weights(self) -> Self:
        processor = copy.copy(self)
        processor._builtin_parser = processor._tagger = None
        return processor

    def list_weight_files(self) -> list[str]:
        """Return the names of the `WEIGHT_FILES` that `save_pretrained` writes."""
        return [ENCODER_FILE, PARSER_FILE] * self.uses_word_encoder + [
            TAGGER_ENCODER_FILE,
            TAGGER_FILE,
        ] * self.has_tagger

    def copy_for_upload(self) -> Self:
        """Return a copy whose parser name contains no local directory."""
        processor = copy.copy(self)
        library, separator, model = self.parser.partition(":")
        processor.parser = library + separator + (model and strip_local_path(model))
        return processor

    def to_dict(self) -> dict[str, Any]:
        settings = self.copy_without_weights()  # the base class deep-copies every attribute
        return {**ProcessorMixin.to_dict(settings), "auto_map": {"AutoProcessor": "processing_tbcnn.TreeCNNProcessor"}}

    def save_pretrained(self, save_directory: FilePath, push_to_hub: bool = False, **kwargs: Any) -> list[str]:
        """Save the settings, the tokenizer, the weights of the parser and tagger, and the checkpoint code."""
        files = super().save_pretrained(str(save_directory))
        write_checkpoint_code(save_directory)
        if self.uses_word_encoder:
            self.builtin_parser.save_weights(Path(save_directory))
        if self._tagger is not None:
            self._tagger.save_weights(Path(save_directory))
        if push_to_hub:
            self.push_to_hub(**pop_push_options(save_directory, kwargs))
        return files

    def push_to_hub(self, *args: Any, **kwargs: Any) -> Any:
        return ProcessorMixin.push_to_hub(self.copy_for_upload(), *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: FilePath, *args: Any, **kwargs: Any) -> Self:
        """Load a processor with the parser that it was saved with, unless `parser=` names another."""
        is_overridden = kwargs.get("parser") is not None
        if not is_overridden:
            kwargs.pop("parser", None)
        # If unset, the tokenizer's loader prompts about the model's code, which it does not need.
        kwargs["trust_remote_code"] = bool(kwargs.get("trust_remote_code"))
        processor = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        options = {name: kwargs[name] for name in HUB_OPTIONS if name in kwargs}
        locate_file = partial(
            cached_file, pretrained_model_name_or_path, _raise_exceptions_for_missing_entries=False, **options
        )

        def find_file(name: str) -> Path:
            if (path := locate_file(name)) is None:
                raise InputError(f"{pretrained_model_name_or_path} lacks {name}. Copy the checkpoint again.")
            return Path(path)

        if processor.uses_word_encoder and (processor.context_vectors or not is_overridden or locate_file(PARSER_FILE)):
            processor._builtin_parser = BuiltinParser.load(find_file)
        if processor.has_tagger:
            processor.tagger = MentionTagger.load(find_file)
        processor.loaded_parser  # noqa: B018  # report a missing parser now, not at the first input
        return processor
