"""The mention tagger: the bundled one, or one that was trained with a checkpoint."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from ..core.directories import get_bundled_directory
from ..layers.word_encoder import ENCODER_FILE, BiLSTMWordEncoder
from .known_names import KnownNames
from .mentions import TypedSpan
from .tagger_head import TaggerHead

TAGGER_FILE, TAGGER_ENCODER_FILE = "tagger.safetensors", "tagger_encoder.safetensors"


class MentionTagger:
    """A word encoder with a `TaggerHead`."""

    def __init__(self, encoder: BiLSTMWordEncoder, head: TaggerHead) -> None:
        self.encoder, self.head = encoder, head
        self._known_names = KnownNames(head.settings["known_names"])

    @classmethod
    def load_bundled(cls, encoder: BiLSTMWordEncoder | None = None) -> Self:
        """Load the bundled tagger. It shares `encoder` if that equals the bundled encoder."""
        directory = get_bundled_directory("Text without entities")
        head = TaggerHead.load(directory / TAGGER_FILE)
        if encoder is None or encoder.fingerprint != head.settings["encoder_fingerprint"]:
            encoder = BiLSTMWordEncoder.load(directory / ENCODER_FILE)
        return cls(encoder, head)

    @classmethod
    def load(cls, find_file: Callable[[str], Path]) -> Self:
        return cls(BiLSTMWordEncoder.load(find_file(TAGGER_ENCODER_FILE)), TaggerHead.load(find_file(TAGGER_FILE)))

    def save_weights(self, directory: Path) -> None:
        (directory / TAGGER_ENCODER_FILE).write_bytes(self.encoder.to_bytes())
        (directory / TAGGER_FILE).write_bytes(self.head.to_bytes())

    def to(self, device: Any) -> Self:
        self.encoder.to(device)
        self.head.to(device)
        return self

    def tag_sentences(self, sentences: Sequence[Sequence[str]]) -> list[list[TypedSpan]]:
        """Return the word spans of the mentions in each sentence."""
        tagged, hidden_types = self.encoder.map_sentences(self.head.decode_spans, sentences), self.head.hidden_types
        return [
            self._known_names.add_matches(words, [span for span in spans if span.type not in hidden_types])
            for words, spans in zip(sentences, tagged, strict=True)
        ]
