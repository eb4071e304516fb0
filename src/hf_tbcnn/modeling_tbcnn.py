"""The model class."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_tbcnn import TreeCNNConfig
from .core.errors import InputError
from .core.files import FilePath
from .core.hub import pop_push_options
from .layers.convolution import TableConvolution
from .layers.embeddings import FeatureEmbedding
from .network.bag_network import BagNetwork
from .network.base import NetworkOutput, RelationNetwork
from .network.document_network import DocumentNetwork
from .network.word_vectors import FormVectors, WordVectors

# A remote load fetches only the files that this one imports, and saving that model again must include the pipeline.
from .pipeline_tbcnn import RelationExtractionPipeline  # noqa: F401

_NETWORKS: dict[str, type[RelationNetwork]] = {"bags": BagNetwork, "documents": DocumentNetwork}


@dataclass
class RelationOutput(ModelOutput):
    """The output of `TreeCNNForRelationExtraction`.

    Args:
        loss: present if `labels` is given.
        logits: (pairs, relations) log-probabilities for bags, or log-odds for documents. With padded `labels`, it
            is padded in the same way.
        scores: (pairs, relations) in [0, 1]. For documents, column 0 has no meaning.
        attentions: (sentences or paths, relations), the weight of each in its pair's score. The batch's
            `row_counts` or `path_counts` assigns them to pairs.
        hidden_states: the (words, word_size) word vectors and the (sentences or paths, size) encoder output.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    scores: Tensor | None = None
    attentions: Tensor | None = None
    hidden_states: tuple[Tensor, Tensor] | None = None


class TreeCNNPreTrainedModel(PreTrainedModel):
    """Weight initialisation, loading and saving."""

    config_class = TreeCNNConfig
    config: TreeCNNConfig
    base_model_prefix = "tbcnn"
    main_input_name = "input_ids"
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.normal_(module.weight, std=0.6 / math.sqrt(module.in_features))
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight)
        elif isinstance(module, FeatureEmbedding):
            init.zeros_(module.weight)
        elif isinstance(module, TableConvolution):
            init.zeros_(module.bias)
        elif isinstance(module, BagNetwork) and module.pooling == "attention":
            init.ones_(module.diagonal)
        else:
            super()._init_weights(module)

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """Load a checkpoint, unless its encoder weights belong to a class other than the one that its config names."""
        model, loading_info = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        missing, unexpected = (
            sorted(key for key in loading_info[kind] if key.startswith("network.encoder."))
            for kind in ("missing_keys", "unexpected_keys")
        )
        if missing and unexpected:
            raise InputError(
                f"the checkpoint has {unexpected[0]}, but the encoder {model.config.encoder!r} needs {missing[0]}. "
                "Register the encoder that it was trained with, using register_encoder, and name it in config.encoder."
            )
        model.apply_trainable_flags()  # loading marks all parameters as trainable
        return (model, loading_info) if output_loading_info else model

    def save_pretrained(self, save_directory: FilePath, *args: Any, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Save the weights, and the config with the checkpoint code. No other file of the directory is uploaded."""
        push_options = pop_push_options(save_directory, kwargs)
        super().save_pretrained(save_directory, *args, **kwargs)
        if push_to_hub and kwargs.get("is_main_process", True):
            self.push_to_hub(**push_options)


class TreeCNNForRelationExtraction(TreeCNNPreTrainedModel):
    """Scores the relations of each entity pair in a batch from `TreeCNNProcessor` or `TreeCNNCollator`."""

    accepts_loss_kwargs = False

    def __init__(self, config: TreeCNNConfig) -> None:
        config.check_values()
        super().__init__(config)
        self.words = WordVectors(config)
        self.network = _NETWORKS[config.task](config)
        self.post_init()
        self.apply_trainable_flags()

    def apply_trainable_flags(self) -> None:
        """Freeze the word vectors unless `train_word_vectors` is set."""
        self.words.table.requires_grad_(self.config.train_word_vectors)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.words.table

    def forward(
        self,
        input_ids: Tensor | None = None,
        piece_counts: Tensor | None = None,
        form_shapes: Tensor | None = None,
        window_ids: Tensor | None = None,
        window_mask: Tensor | None = None,
        piece_positions: Tensor | None = None,
        word_forms: Tensor | None = None,
        word_contexts: Tensor | None = None,
        word_counts: Tensor | None = None,
        phrase_starts: Tensor | None = None,
        phrase_lengths: Tensor | None = None,
        item_phrases: Tensor | None = None,
        item_categories: Tensor | None = None,
        item_depths: Tensor | None = None,
        item_joint_depths: Tensor | None = None,
        item_types: Tensor | None = None,
        item_counts: Tensor | None = None,
        pairs: Tensor | None = None,
        brackets: Tensor | None = None,
        bracket_counts: Tensor | None = None,
        row_sentences: Tensor | None = None,
        row_spans: Tensor | None = None,
        row_items: Tensor | None = None,
        row_counts: Tensor | None = None,
        sentence_counts: Tensor | None = None,
        entity_counts: Tensor | None = None,
        mention_entities: Tensor | None = None,
        mention_sentences: Tensor | None = None,
        mention_positions: Tensor | None = None,
        link_heads: Tensor | None = None,
        link_tails: Tensor | None = None,
        link_name_overlaps: Tensor | None = None,
        path_counts: Tensor | None = None,
        path_heads: Tensor | None = None,
        path_tails: Tensor | None = None,
        path_kinds: Tensor | None = None,
        path_lengths: Tensor | None = None,
        path_sentences: Tensor | None = None,
        scored_links: Tensor | None = None,
        labels: Tensor | None = None,
        sub_bag_rows: Tensor | None = None,
        sub_bag_counts: Tensor | None = None,
        sub_bag_relations: Tensor | None = None,
        evidence_paths: Tensor | None = None,
        ignore_mask: Tensor | None = None,
        output_attentions: bool = True,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> RelationOutput | tuple:
        """Score a batch. The labels affect only the loss.

        `TextBatch`, `BagBatch` and `PassageBatch` in `features/batches.py` give the shapes of the other inputs.

        Args:
            labels: for bags, (pairs,) relation ids. For documents, a (pairs, relations) multi-hot matrix, or
                (passages, pairs, relations) padded with -100.
            sub_bag_rows, sub_bag_counts, sub_bag_relations: for bags with several labels, the rows of each label,
                their counts, and the labels.
            evidence_paths: for documents, a (paths,) mask of the paths that best match the labelled evidence.
            ignore_mask: a (pairs, relations) mask of the relations whose absence from `labels` is not a negative.
            output_attentions: return `attentions`.
            output_hidden_states: return `hidden_states`. By default, as in the config.
            return_dict: return a `RelationOutput` instead of a tuple. By default, as in the config.

        Example:
            >>> output = model(**processor({"text": "Ada lived in London.", "head": "Ada", "tail": "London"}))
            >>> output.scores.shape == (1, model.config.num_labels)
            True
        """
        inputs = dict(locals())
        batch = self.network.batch_class.from_inputs(inputs)
        if len(batch.pairs):
            forms = self.words(batch)
            result = self.network(forms, batch, inputs)
        else:
            create_empty = self.words.table.weight.new_zeros
            forms, no_logits = (
                FormVectors(create_empty(0, self.config.word_size)),
                create_empty(0, self.config.num_labels),
            )
            result = NetworkOutput(no_logits, no_logits, create_empty(0, self.network.encoder.output_size))
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        output = RelationOutput(
            loss=result.loss,
            logits=result.logits if labels is None else self.network.align_logits(result.logits, labels),
            scores=self.network.compute_scores(result.logits.detach()),
            attentions=result.attentions if output_attentions else None,
            hidden_states=(forms.vectors[batch.word_forms], result.evidence_vectors) if output_hidden_states else None,
        )
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()
