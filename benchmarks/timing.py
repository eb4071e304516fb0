"""What the benchmarks share. Run them on a quiet machine."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser with `--device`. `cpu` hides any GPU from this process and from those that it starts."""

    def select_device(name: str) -> str:
        if name == "cpu":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        elif not import_module("torch").cuda.is_available():
            raise argparse.ArgumentTypeError("there is no CUDA device")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", type=select_device, choices=["cpu", "cuda"], default="cpu")
    return parser


def measure_best_time(function: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_python(*arguments: object, **environment: str) -> tuple[str, float, float]:
    """A process's standard output, its seconds, and the peak memory in GB of its largest member."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=log, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), log.seek(0)
        if status:
            raise subprocess.SubprocessError(log.read()[-3000:])
        return output.read(), seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def run_example(script: str, *arguments: object, cache: Path) -> tuple[dict, float, float]:
    output, seconds, memory = run_python(
        "-m", "accelerate.commands.launch", ROOT / "examples" / script, *arguments, HF_TBCNN_CACHE=str(cache)
    )
    return json.loads(output), seconds, memory


def print_figures(name: str, figures: dict[str, float]) -> None:
    print(
        f"{name}: "
        + ", ".join(
            f"{key} {value:,.{0 if value >= 100 else 1 if value >= 10 else 3}f}" for key, value in figures.items()
        ),
        flush=True,
    )
