"""How `TreeCNNTrainer` saves and uploads: only its own files, without tokens or local paths."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi
from transformers import Trainer
from transformers.utils import PushInProgress

from ..evaluation.evaluators import Report
from ..evaluation.plots import plot_confusion_matrix, plot_curves
from ..loading import hide_progress_bars
from ..processing_tbcnn import WEIGHT_FILES
from .cards import create_card, name_reports
from .output_directory import (
    CARD_FILE,
    HUB_REPORT_FILES,
    SIGNATURE_FILE,
    STATE_FILE,
    OutputDirectory,
    list_checkpoint_files,
)


@contextmanager
def override_attributes(target: Any, **values: Any) -> Iterator[None]:
    originals = {name: getattr(target, name) for name in values}
    vars(target).update(values)
    try:
        yield
    finally:
        vars(target).update(originals)


class SavingTrainer(Trainer):
    """Overrides the methods of `Trainer` that write to the output directory or to the Hub."""

    model: Any
    control: Any
    push_in_progress: Any = None

    def __init__(self, *args: Any, data_name: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.data_name = data_name
        self.reports: dict[str, Report] = {}
        self.checkpoint_signature: dict[str, Any] | None = None
        self._saved_names: set[str] = set()

    @property
    def output_directory(self) -> OutputDirectory:
        return OutputDirectory(self.args.output_dir)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save the model and the processor. `training_args.bin` is omitted, because it holds tokens and paths."""
        directory = OutputDirectory(output_dir or self.args.output_dir)
        with (
            directory.stage_files() if self.args.should_save else nullcontext(directory.path) as staging,
            override_attributes(self.args, hub_token=None),
            hide_progress_bars(),
        ):
            super().save_model(str(staging), _internal_call=True)
            if self.args.should_save:
                (staging / "training_args.bin").unlink()
                if _internal_call and output_dir and self.checkpoint_signature:
                    _write_json(staging / SIGNATURE_FILE, self.checkpoint_signature)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    def save_metrics(self, split: str, metrics: Mapping[str, float], combined: bool = True) -> None:
        combined_path = self.output_directory.path / "all_results.json"
        if self.is_world_process_zero():
            with self._stage_reports() as staging:
                _write_json(staging / f"{split}_results.json", metrics)
                if combined:
                    saved = json.loads(combined_path.read_bytes()) if combined_path.name in self._saved_names else {}
                    _write_json(staging / combined_path.name, {**saved, **metrics})

    def save_state(self) -> None:
        if self.is_world_process_zero():
            with self._stage_reports() as staging:
                self.state.save_to_json(staging / STATE_FILE)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.is_world_process_zero():
            with self._stage_reports() as staging:
                create_card(self, *args, **kwargs).save(staging / CARD_FILE)

    def save_run(self, metrics: Mapping[str, Mapping[str, float]]) -> None:
        """Save the model, the metrics, the trainer's state, the plots, the predictions and the card.

        Args:
            metrics: maps `train`, `eval` and `test` to their metrics. An unlabelled split gets no file.
        """
        self.save_model(_internal_call=True)
        for split, split_metrics in metrics.items():
            if self.reports[split].metrics if split in self.reports else split_metrics:
                self.save_metrics(split, split_metrics)
        self.save_state()
        self.create_model_card()
        if self.is_world_process_zero():
            with self._stage_reports() as staging:
                _write_reports(name_reports(self.reports), self.model.config.labels, self.data_name or "", staging)

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Upload the model, the processor, the card, and the metrics and plots that this trainer saved.

        Args:
            kwargs: the arguments of `create_model_card`, such as `tags`, `dataset`, `language` and `license`.
        """
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        if self.hub_model_id is None:
            with override_attributes(
                self.args, hub_private_repo=self.args.hub_private_repo if private is None else private
            ):
                self.init_hf_repo(token=token)
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        self.create_model_card(**{"model_name": self.hub_model_id.rpartition("/")[2], **kwargs})
        directory = self.output_directory.path
        paths = [
            *self._list_model_files(directory),
            *map(directory.joinpath, self._saved_names.intersection(HUB_REPORT_FILES)),
        ]
        if self.push_in_progress is not None:
            self.push_in_progress.wait_until_done()
        return self._upload_files({path.name: path for path in paths}, commit_message, blocking, token, revision)

    def push_checkpoint(self, checkpoint: Path, strategy: str) -> None:
        """Upload a checkpoint in the background, as `hub_strategy` specifies."""
        is_busy = self.push_in_progress is not None and not self.push_in_progress.is_done()
        if strategy == "end" or not self.is_world_process_zero() or (is_busy and not self.args.hub_always_push):
            return
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        model_paths, (_, state_paths) = self._list_model_files(checkpoint), list_checkpoint_files(checkpoint)
        files = {path.name: path for path in model_paths}
        if prefix := {"checkpoint": "last-checkpoint", "all_checkpoints": checkpoint.name}.get(strategy):
            files |= {f"{prefix}/{path.name}": path for path in model_paths + state_paths}
        job = self._upload_files(files, f"Training in progress, step {self.state.global_step}", blocking=False)
        self.push_in_progress = PushInProgress([*(self.push_in_progress.jobs if is_busy else []), job])

    def _list_model_files(self, directory: Path) -> list[Path]:
        """Omit the parser and tagger weights that an earlier run may have left."""
        paths, _ = list_checkpoint_files(directory)
        unused_names = set(WEIGHT_FILES) - set(self.processing_class.list_weight_files())
        return [path for path in paths if path.name not in unused_names]

    @contextmanager
    def _stage_reports(self) -> Iterator[Path]:
        with self.output_directory.stage_files() as staging:
            yield staging
            names = [path.name for path in staging.iterdir()]
        self._saved_names.update(names)

    def _upload_files(
        self,
        files: Mapping[str, Path],
        message: str | None,
        blocking: bool,
        token: str | None = None,
        revision: str | None = None,
    ) -> Any:
        api, revision = HfApi(token=token or self.args.hub_token), revision or self.args.hub_revision
        if revision is not None and not revision.startswith("refs/pr"):
            api.create_branch(self.hub_model_id, branch=revision, exist_ok=True)
        operations = [CommitOperationAdd(name, self._read_for_upload(path)) for name, path in sorted(files.items())]
        commit = partial(
            api.create_commit, self.hub_model_id, operations, commit_message=message or "Upload", revision=revision
        )
        return commit() if blocking else api.run_as_future(commit)

    def _read_for_upload(self, path: Path) -> bytes:
        """Read a file, without the local paths in it. A background upload cannot read it later, after rotation."""
        if path.name == "processor_config.json":
            return self.processing_class.copy_for_upload().to_json_string().encode()
        if path.name == STATE_FILE:
            state = json.loads(path.read_bytes())
            best = state["best_model_checkpoint"]
            return json.dumps(state | {"best_model_checkpoint": best and Path(best).name}, indent=2).encode()
        return path.read_bytes()


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2), encoding="utf-8")


def _write_reports(reports: Mapping[str, Report], labels: list[str], title: str, directory: Path) -> None:
    """Write the plots, the per-relation scores and, for documents, the test predictions."""
    curves = {name: [(report.curve.recall, report.curve.precision)] for name, report in reports.items() if report.curve}
    plot_curves(curves, directory / "precision_recall.png", title)
    _write_json(
        directory / "per_relation.json",
        {name: report.per_relation for name, report in reports.items() if report.per_relation},
    )
    if matrices := [
        (name, report.confusion_matrix) for name, report in reports.items() if report.confusion_matrix is not None
    ]:
        name, matrix = matrices[-1]
        plot_confusion_matrix(matrix, labels, directory / "confusion_matrix.png", f"{title} {name}".strip())
    if "test" in reports and reports["test"].records is not None:
        (directory / "result.json").write_text(json.dumps(reports["test"].records), encoding="utf-8")
