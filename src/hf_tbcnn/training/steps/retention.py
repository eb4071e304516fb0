"""The loss that keeps a checkpoint's relations working while it is fine-tuned (Li and Hoiem, 2016)."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT = 0.3


class RetentionLoss:
    """The task's loss, plus a penalty on each change to an unlabelled score of one of `config.kept_labels`."""

    def __init__(self, model: Any) -> None:
        self._reference = copy.deepcopy(model).eval()
        self._is_kept = torch.tensor([label in model.config.kept_labels for label in model.config.labels])

    def __call__(self, model: Any, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Any]:
        """Return the loss per labelled pair, and the model's output. The penalty covers a passage's other pairs too."""
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.eval()  # otherwise the penalty would move the weights even where the data changes nothing
        network = self._reference.to(inputs["pairs"].device).network
        probe, labelled_rows = network.create_probe_inputs(inputs)
        with torch.no_grad():
            targets = self._reference(**probe).scores.float()
        output, labels, unlabelled = model(**probe), network.to_multi_hot(inputs["labels"]), inputs.get("ignore_mask")
        mask = self._is_kept.to(targets.device).repeat(len(targets), 1)
        mask[labelled_rows] &= False if unlabelled is None else unlabelled & ~labels
        with torch.autocast(targets.device.type, enabled=False):
            logits = output.logits.float()
            changes = nn.functional.binary_cross_entropy(network.compute_scores(logits), targets, reduction="none")
            task_loss = network.compute_multi_hot_loss(logits[labelled_rows], labels, unlabelled)
        return task_loss + _WEIGHT * (changes * mask).sum() / len(labels), output
