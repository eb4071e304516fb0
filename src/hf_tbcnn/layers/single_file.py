"""Networks that are stored in one file."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from ..core.files import FilePath, hash_file


def read_module_file(path: FilePath) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the constructor arguments and the weights."""
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["settings"]), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


class SingleFileModule(nn.Module):
    """A module stored as half-precision safetensors, with its constructor arguments in the metadata."""

    settings: dict[str, Any]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the settings and weights at the first use."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def to_bytes(self) -> bytes:
        weights = {name: value.half().cpu().contiguous() for name, value in self.state_dict().items()}
        return save(weights, {"settings": json.dumps(self.settings)})

    @classmethod
    def load(cls, path: FilePath) -> Self:
        module = cls.from_weights(*read_module_file(path))
        module.fingerprint = hash_file(Path(path))  # equal to the computed one, and faster
        return module

    @classmethod
    def from_weights(cls, settings: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Self:
        with torch.random.fork_rng(devices=[]):
            module = cls(**settings)
        module.load_state_dict(weights)
        return module.eval()
