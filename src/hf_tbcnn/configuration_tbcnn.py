"""The model's configuration."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig

from .core.checkpoint_code import IS_CHECKPOINT_COPY, write_checkpoint_code
from .core.documents import NO_RELATION
from .core.errors import InputError
from .core.files import FilePath
from .core.hub import pop_push_options, strip_local_path

FORMAT_VERSION = 2
PIPELINE_TASK = "relation-extraction"
TASKS = ("bags", "documents")

_AUTO_MAP = {
    "AutoConfig": "configuration_tbcnn.TreeCNNConfig",
    "AutoModel": "modeling_tbcnn.TreeCNNForRelationExtraction",
}


@strict
class TreeCNNConfig(PreTrainedConfig):
    """The configuration of `TreeCNNForRelationExtraction`. Label 0 of `id2label` is always the negative class.

    Args:
        task: `bags` of sentences, with one relation each, or `documents`, with any number of relations per pair.
        encoder: `centred` (the entity-centred tree CNN), `recursive` (the tree CNN paper's), `cnn`, `pcnn`, `lstm`
            (for documents, the evidence-path paper's model), `path` (for bags, the document encoder), or a name passed
            to `register_encoder`.
        pooling: how a pair's evidence is reduced to scores: `attention`, `max` or, for bags, `mean`.
        word_size: the size of a word vector.
        context_size: the size of the pretrained word encoder's context vectors, or 0 not to use them.
        train_word_vectors: whether training updates the word vectors.
        position_size: the size of each position embedding of the papers' encoders.
        max_distance: distances to a mention are clamped to this.
        num_filters: the output size of each convolution, and of both directions of an LSTM together.
            `recursive` has as many filters as input features.
        hidden_size: the size of the sentence or pair vector of `centred`.
        max_depth: the paper's depth limit, gamma, for `recursive`.
        gated, phrase_positions: the paper's gated convolution and in-phrase positions, for `recursive`.
        skip_connections: `recursive` adds the mean of a phrase's children to its vector. This is not in the paper.
        item_layers: the number of convolutions over a document's items.
        bridge_layers: the number of rounds in which a document's pairs are composed through bridge entities.
        word_dropout: the dropout rate of word vectors.
        name_dropout: for documents, the probability that `TreeCNNTrainer` blanks an entity's name.
        type_dropout: for documents, the probability that `TreeCNNTrainer` removes a passage's entity types.
        piece_dropout: the probability that `TreeCNNTrainer` masks a piece of the backbone's input.
        threshold: the minimum score of a fact.
        relation_names: maps labels to readable names.
        relation_types: maps a label to the "HEAD TAIL" entity types that it can join. The pipeline reports no others.
        is_fine_tuned: whether training starts from a trained model. It selects the default schedule.
        kept_labels: relations from the checkpoint that training started from. Data without any fact of one of them is
            not labelled for it, and `TreeCNNTrainer` preserves its scores.
        mark_mentions: for documents, add entity rank and type embeddings to the backbone's input.
        backbone_skip: add the backbone's input embeddings to its output.
        backbone_mix: use a learned weighted sum of all backbone layers. It supersedes `backbone_skip`.
        pair_context: for documents, add to each pair the words that both its entities attend to in the backbone.
        split_fused_attention: `pair_context` splits a fused query-key-value projection, such as ModernBERT's.
            Otherwise it uses that layer's input as queries and keys.
        backbone_config: the configuration of a Hub encoder that supplies contextual word vectors.

    Example:
        >>> TreeCNNConfig(id2label={0: "NA", 1: "born in"}, encoder="pcnn").labels
        ['NA', 'born in']
    """

    model_type = "tbcnn"
    sub_configs = {"backbone_config": AutoConfig}  # noqa: RUF012
    keys_to_ignore_at_inference = ["scores", "attentions", "hidden_states"]  # noqa: RUF012

    id2label: Any = None
    label2id: Any = None
    format_version: int = FORMAT_VERSION
    task: str = "bags"
    encoder: str = "centred"
    pooling: str = "attention"
    vocab_size: int = 30522
    word_size: int = 224
    context_size: int = 0
    train_word_vectors: bool = False
    num_entity_types: int = 0
    position_size: int = 5
    max_distance: int = 40
    kernel_size: int = 3
    num_filters: int = 128
    hidden_size: int = 230
    max_depth: int = 3
    gated: bool = False
    phrase_positions: bool = False
    skip_connections: bool = False
    item_layers: int = 3
    bridge_layers: int = 2
    dropout: float | int = 0.3
    word_dropout: float | int = 0.1
    name_dropout: float | int = 0.0
    type_dropout: float | int = 0.05
    piece_dropout: float | int = 0.0
    threshold: float | int = 0.5
    relation_names: dict[str, str] | None = None
    relation_types: dict[str, list[str]] | None = None
    is_fine_tuned: bool = False
    kept_labels: list[str] | None = None
    mark_mentions: bool = False
    backbone_skip: bool = False
    backbone_mix: bool = False
    pair_context: bool = False
    split_fused_attention: bool = False
    backbone_config: dict | PreTrainedConfig | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if not IS_CHECKPOINT_COPY:
            # The package registers the pipeline, and this entry would make `pipeline()` require remote code.
            kwargs.pop("custom_pipelines", None)
        if isinstance(self.backbone_config, dict):
            self.backbone_config = AutoConfig.for_model(**self.backbone_config)
        if self.id2label is None and self.label2id is not None:
            self.id2label = {index: label for label, index in self.label2id.items()}
        if self.id2label is None:
            label_count = kwargs.pop("num_labels", 2)
            self.id2label = {0: NO_RELATION} | {index: f"LABEL_{index}" for index in range(1, label_count)}
        super().__post_init__(**kwargs)
        self.label2id = {label: index for index, label in self.id2label.items()}

    @property
    def labels(self) -> list[str]:
        return [self.id2label[index] for index in range(self.num_labels)]

    def check_values(self) -> None:
        """Raise for invalid values. The model calls this, because `from_pretrained` overrides skip `__post_init__`."""
        if self.format_version > FORMAT_VERSION:
            raise InputError(f"this checkpoint has format version {self.format_version}. Upgrade hf-tbcnn to open it.")
        if self.task not in TASKS:
            raise InputError(f"task must be one of {list(TASKS)}, got {self.task!r}.")
        for name in ("max_depth", "kernel_size", "max_distance", "num_filters", "hidden_size"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, got {getattr(self, name)}.")
        if self.pair_context and (self.backbone_config is None or self.task != "documents"):
            raise InputError("pair_context requires the documents task and a backbone. Add a backbone, or unset it.")
        if self.label2id.get(NO_RELATION, 0) != 0:
            raise InputError(f"{NO_RELATION} must be label 0, got {self.label2id[NO_RELATION]}. Reorder id2label.")

    def to_dict(self) -> dict[str, Any]:
        """Serialise with the entries that remote code needs, and without the backbone's local path."""
        settings = super().to_dict()
        if backbone := settings.get("backbone_config"):
            backbone["_name_or_path"] = strip_local_path(backbone.get("_name_or_path", ""))
        subclass_entries = {
            name: reference
            for name, reference in (settings.get("auto_map") or {}).items()
            if "_tbcnn.TreeCNN" not in reference
        }
        pipeline = {"impl": "pipeline_tbcnn.RelationExtractionPipeline", "pt": ["AutoModel"]}
        settings["format_version"] = max(self.format_version, FORMAT_VERSION)  # an older checkpoint is saved anew
        return {**settings, "auto_map": _AUTO_MAP | subclass_entries, "custom_pipelines": {PIPELINE_TASK: pipeline}}

    def save_pretrained(self, save_directory: FilePath, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Save `config.json` and the checkpoint code."""
        push_options = pop_push_options(save_directory, kwargs)
        super().save_pretrained(save_directory, **kwargs)
        write_checkpoint_code(save_directory)
        if push_to_hub:
            self.push_to_hub(**push_options)
