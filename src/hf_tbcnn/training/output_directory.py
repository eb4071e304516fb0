"""An output directory in which only files from earlier runs are replaced or deleted."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..configuration_tbcnn import TreeCNNConfig
from ..core.checkpoint_code import flatten_modules
from ..core.errors import InputError
from ..core.files import FilePath, hash_file, write_atomically
from ..data.text_files import load_json
from ..processing_tbcnn import WEIGHT_FILES

CARD_FILE, STATE_FILE, SIGNATURE_FILE = "README.md", "trainer_state.json", "run_signature.json"
HUB_REPORT_FILES = (
    *(f"{split}_results.json" for split in ("train", "eval", "test", "all")),
    *("per_relation.json", "precision_recall.png", "confusion_matrix.png", CARD_FILE),
)
REPORT_FILES = (*HUB_REPORT_FILES, STATE_FILE, "result.json")

_MANIFEST_FILE = ".tbcnn_manifest.json"
_STAGING_PREFIX = ".tbcnn_staging_"
_MODEL_FILES = (
    "config.json",
    "model.safetensors",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    *WEIGHT_FILES,
)
_TRAINER_FILE = re.compile(
    rf"(optimizer|scheduler|scaler)\.(pt|bin)|rng_state(_\d+)?\.pth|{STATE_FILE}|{SIGNATURE_FILE}"
)
_ARGUMENTS_FILE = "training_args.bin"


class OutputDirectory:
    """Tracks which files belong to a run.

    A file belongs to a run if the manifest lists its hash, or if it is part of an hf-tbcnn checkpoint.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)

    def has_model(self) -> bool:
        try:
            return json.loads((self.path / "config.json").read_bytes())["model_type"] == TreeCNNConfig.model_type
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def list_checkpoints(self) -> list[Path]:
        """Return the paths named `checkpoint-STEP`, by step."""
        paths = (path for path in self.path.glob("checkpoint-*") if re.fullmatch(r"checkpoint-[1-9][0-9]*", path.name))
        return sorted(paths, key=lambda path: int(path.name.removeprefix("checkpoint-")))

    def check_collisions(self) -> None:
        """Raise if a training run could replace or delete something that no run wrote."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"output_dir {self.path} is not a directory. Choose another.")
        self.check_replaceable([*_list_model_files(), *REPORT_FILES])
        for checkpoint in self.list_checkpoints():
            if foreign_path := _find_foreign_path(checkpoint):
                raise _create_collision_error(foreign_path)

    def check_replaceable(self, names: Iterable[str]) -> None:
        manifest = self._read_manifest()
        for path in map(self.path.joinpath, names):
            if (path.exists() or path.is_symlink()) and not self._belongs_to_run(path, manifest):
                raise _create_collision_error(path)

    @contextmanager
    def stage_files(self) -> Iterator[Path]:
        """Yield a temporary directory. If the block succeeds, its files are recorded and moved into this one."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=self.path) as name:
            yield Path(name)
            paths = sorted(Path(name).iterdir())
            self.check_replaceable(path.name for path in paths)
            # The manifest is written first, so that an interruption leaves no unrecorded file.
            manifest = self._read_manifest().union(map(_create_manifest_entry, paths))
            with write_atomically(self.path / _MANIFEST_FILE) as temporary_path:
                temporary_path.write_text(json.dumps(sorted(manifest)), encoding="utf-8")
            for path in paths:
                if (target := self.path / path.name).exists():
                    shutil.copymode(target, path)
                path.replace(target)

    def remove_results(self) -> None:
        """Delete an earlier run's checkpoints and reports. Its model remains until the new one replaces it."""
        self.remove_checkpoints(self.list_checkpoints())
        manifest = self._read_manifest()
        for path in map(self.path.joinpath, (*REPORT_FILES, _ARGUMENTS_FILE)):
            if self._belongs_to_run(path, manifest):
                path.unlink()

    def remove_checkpoints(self, checkpoints: Iterable[Path]) -> None:
        for checkpoint in checkpoints:
            if _find_foreign_path(checkpoint) is None:
                shutil.rmtree(checkpoint)

    def rotate_checkpoints(self, max_count: int | None, protected: Iterable[FilePath | None]) -> None:
        """Delete the oldest checkpoints until `max_count` remain, except the `protected` ones."""
        checkpoints, protected_names = self.list_checkpoints(), {Path(path).name for path in protected if path}
        if max_count and len(checkpoints) > max_count > 0:
            candidates = [path for path in checkpoints if path.name not in protected_names]
            self.remove_checkpoints(candidates[: len(checkpoints) - max_count])

    def _belongs_to_run(self, path: Path, manifest: set[str]) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        return (path.name in _list_model_files() and self.has_model()) or _create_manifest_entry(path) in manifest

    def _read_manifest(self) -> set[str]:
        """Return the recorded files. Runs without a manifest are recognised by their model and pickled arguments."""
        if (self.path / _MANIFEST_FILE).is_file():
            return set(load_json(self.path / _MANIFEST_FILE))
        if not (self.has_model() and (self.path / _ARGUMENTS_FILE).is_file()):
            return set()
        paths = filter(Path.is_file, map(self.path.joinpath, (*REPORT_FILES, _ARGUMENTS_FILE)))
        return {
            _create_manifest_entry(path)
            for path in paths
            if path.name != CARD_FILE or b"An hf-tbcnn model" in path.read_bytes()
        }


def list_checkpoint_files(checkpoint: Path) -> tuple[list[Path], list[Path]]:
    """Return the files of the model, and those of the trainer's state."""
    paths = sorted(checkpoint.iterdir())
    return [path for path in paths if path.name in _list_model_files()], [
        path for path in paths if _TRAINER_FILE.fullmatch(path.name)
    ]


def _list_model_files() -> list[str]:
    return [*_MODEL_FILES, *flatten_modules()]


def _create_manifest_entry(path: Path) -> str:
    return f"{hash_file(path)} {path.name}"


def _find_foreign_path(checkpoint: Path) -> Path | None:
    """Return something in a complete or interrupted checkpoint that no run wrote, or None."""
    if checkpoint.is_symlink() or not checkpoint.is_dir():
        return checkpoint
    directory = OutputDirectory(checkpoint)
    has_model, recorded_names = directory.has_model(), {entry.partition(" ")[2] for entry in directory._read_manifest()}
    has_flat_code = has_model and (checkpoint / _ARGUMENTS_FILE).is_file()  # format 1 code files have no common prefix
    for path in checkpoint.iterdir():
        is_state = (
            _TRAINER_FILE.fullmatch(path.name)
            or path.name in _list_model_files()
            or (has_flat_code and path.suffix == ".py")
        )
        if not (path.name.lstrip(".").startswith("tbcnn_") or path.name in recorded_names or (has_model and is_state)):
            return path
    return None


def _create_collision_error(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by an hf-tbcnn run, or was edited since, and this run could replace it. "
        "Move it, or choose another --output_dir."
    )
