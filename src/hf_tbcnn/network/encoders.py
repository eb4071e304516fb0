"""The table of encoders."""

from typing import Any

from torch import nn

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from .centred_encoder import CentredEncoder
from .path_encoders import CentredPathEncoder, LSTMPathEncoder
from .sentence_paths import SentencePathEncoder
from .word_encoders import CNNEncoder, LSTMEncoder, PiecewiseCNNEncoder, RecursiveEncoder

ENCODERS: dict[str, dict[str, type[nn.Module]]] = {
    "bags": {
        "centred": CentredEncoder,
        "path": SentencePathEncoder,
        "recursive": RecursiveEncoder,
        "cnn": CNNEncoder,
        "pcnn": PiecewiseCNNEncoder,
        "lstm": LSTMEncoder,
    },
    "documents": {"centred": CentredPathEncoder, "lstm": LSTMPathEncoder},
}
_BUILT_IN = {(task, name) for task, encoders in ENCODERS.items() for name in encoders}


def register_encoder(name: str, encoder_class: type[nn.Module], task: str = "bags") -> None:
    """Make `encoder_class` available as `TreeCNNConfig(encoder=name)`.

    A checkpoint records only the name, so register the encoder again before loading the checkpoint.

    Args:
        name: any name but that of a built-in encoder.
        encoder_class: a module that takes the config and has an `output_size`. Its `forward(forms, batch)` takes
            (forms, word_size) vectors. It returns (rows, output_size) for a `BagBatch`, or (paths, output_size) for
            a `PassageBatch`.
        task: `bags` or `documents`.

    Example:
        >>> register_encoder("my-cnn", CNNEncoder, "bags")
    """
    if task not in ENCODERS:
        raise InputError(f"task must be one of {list(ENCODERS)}, got {task!r}.")
    if (task, name) in _BUILT_IN:
        raise InputError(f"{name!r} is a built-in encoder for {task}. Choose another name.")
    if not (isinstance(encoder_class, type) and issubclass(encoder_class, nn.Module)):
        raise InputError(f"encoder_class must be a subclass of torch.nn.Module, got {encoder_class!r}.")
    ENCODERS[task][name] = encoder_class


def create_encoder(config: TreeCNNConfig) -> Any:
    encoders = ENCODERS[config.task]
    if config.encoder not in encoders:
        raise InputError(
            f"encoder must be one of {list(encoders)} for {config.task}, got {config.encoder!r}. "
            "For a custom encoder, import hf_tbcnn and call register_encoder first."
        )
    return encoders[config.encoder](config)
