"""The tree CNN paper's experiment: several encoders on the same data, over several seeds."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, add_error_context
from ..data.readers.tables import read_rows, require_valid_row
from ..data.text_files import format_location, load_json, read_numbered_lines
from ..evaluation.coverage import format_markdown_table
from ..evaluation.held_out import RECALLS
from ..evaluation.plots import Points, plot_curves
from ..network.encoders import ENCODERS
from .options import RunOptions
from .output_directory import OutputDirectory
from .runs import train_and_evaluate

_FIGURES = {"precision": None, "f1": 1.0, "f0.5": 0.5}
_COLUMNS = {"eval_auc": "Validation AUC", "test_auc": "Test AUC"} | {
    f"test_precision_at_recall_{recall}": f"P at R = {recall}" for recall in RECALLS
}

Run = dict[str, Any]


def create_system_options(system: str, options: RunOptions) -> RunOptions:
    """Apply `system` to `options`. It is an encoder, `no-tree`, `depth-N` or an option of the recursive encoder."""
    settings = {"gated": "gated=true", "positions": "phrase_positions=true", "skip": "skip_connections=true"}
    if system.startswith("depth-") and system[6:].isdecimal():
        settings[system] = f"max_depth={system[6:]}"
    if system in settings:
        return replace(options, encoder="recursive", config=f"{options.config or ''},{settings[system]}")
    if system == "no-tree":
        return replace(options, encoder="centred", parser="none")
    if system not in ENCODERS["bags"]:
        raise InputError(
            f"system must be one of {[*ENCODERS['bags'], 'no-tree', 'depth-N', *settings]}, got {system!r}."
        )
    return replace(options, encoder=system)


def compare_systems(
    options: RunOptions, systems: Sequence[str], seeds: Sequence[int], published: Mapping[str, Points], **arguments: Any
) -> str:
    """Write the table and the figures, and return the table. Finished runs in the output directory are reused."""
    directory = OutputDirectory(arguments["output_dir"])
    directory.check_replaceable(["results.md", *(f"{name}.png" for name in [*_FIGURES, "depth"])])
    system_options = {system: create_system_options(system, replace(options, task="bags")) for system in systems}
    runs = {
        system: [
            _run_system(single_options, directory.path / "runs" / f"{system}-{seed}.json", seed, arguments)
            for seed in seeds
        ]
        for system, single_options in system_options.items()
    }
    rows = [
        [system, *(_format_mean_and_deviation([run["metrics"][key] for run in results]) for key in _COLUMNS)]
        for system, results in runs.items()
    ]
    table = format_markdown_table(["System", *_COLUMNS.values()], rows)

    curves = {
        system: [(np.array(run["recall"]), np.array(run["precision"])) for run in results]
        for system, results in runs.items()
    }
    sweep = {system: curve for system, curve in curves.items() if system.startswith("depth-")}
    main = {system: curve for system, curve in curves.items() if system not in sweep}
    main |= {f"{name} (published)": [points] for name, points in published.items()}
    subtitle = f", mean and range of {len(seeds)} seeds" if len(seeds) > 1 else ""
    title = f"{runs[systems[0]][0]['data']} test{subtitle}"
    with directory.stage_files() as staging:
        (staging / "results.md").write_text(table, encoding="utf-8")
        for name, beta in _FIGURES.items():
            plot_curves(main, staging / f"{name}.png", title, beta)
        if sweep:
            plot_curves(
                sweep | {name: main[name] for name in main.keys() & {"recursive"}}, staging / "depth.png", title
            )
    return table


def _run_system(options: RunOptions, record_path: Path, seed: int, arguments: Mapping[str, Any]) -> Run:
    directory, arguments = OutputDirectory(record_path.parent), {**arguments, "seed": seed}
    settings = {
        name: str(value)
        for name, value in {**vars(options), **arguments}.items()
        if name not in ("output_dir", "threads", "overwrite_output_dir", "hub_token")
    }
    if record_path.exists() and not options.overwrite_output_dir:
        run = load_json(record_path)
        if not isinstance(run, dict) or run.get("settings") != settings:
            raise InputError(
                f"{record_path} has other settings. Choose another --output_dir, or add --overwrite_output_dir."
            )
        return run
    directory.check_replaceable([record_path.name])
    with tempfile.TemporaryDirectory() as output_dir:
        trainer, results = train_and_evaluate(options, {**arguments, "output_dir": output_dir})
    if "test" not in trainer.reports or (curve := trainer.reports["test"].curve) is None:
        raise InputError("the comparison needs a labelled test split. Add one.")
    metrics = {name: value for split in results.values() for name, value in split.items()}
    run = {
        "settings": settings,
        "data": trainer.data_name,
        "metrics": metrics,
        "recall": curve.recall.tolist(),
        "precision": curve.precision.tolist(),
    }
    with directory.stage_files() as staging:
        (staging / record_path.name).write_text(json.dumps(run), encoding="utf-8")
    return run


def _format_mean_and_deviation(values: Sequence[float]) -> str:
    return f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else "")


def read_curve(path: Path) -> Points:
    """Read a CSV file with the columns recall and precision."""
    points = []
    for line_number, cells in read_rows(
        read_numbered_lines(path), {}, {"recall", "precision"}.issubset, "recall and precision"
    ):
        with add_error_context(format_location(path, line_number)):
            row = require_valid_row(cells)
            try:
                points.append([float(row[column].replace(",", ".")) for column in ("recall", "precision")])
            except ValueError:
                raise InputError("not two numbers. Give recall and precision as fractions.") from None
    recall, precision = np.array(sorted(points, key=lambda point: point[0])).reshape(-1, 2).T
    return recall, precision
