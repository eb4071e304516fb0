"""Raw text to facts on news stories and on single sentences, beside another checkout, such as the last release.

python benchmarks/raw_text.py WIKINEWS_FILE [--baseline OTHER_CHECKOUT/src] [--device cuda]
"""

import json
import re

from timing import ROOT, create_argument_parser, measure_best_time, print_figures, run_python

HELD_OUT_STRIDE, SENTENCE_COUNT = 3, 2000


def measure_rates(path: str, device: str) -> dict[str, float]:
    """Use only names that every release has. Each pass has a new pipeline, so that no cache is warm."""
    import gzip

    from transformers import pipeline

    import hf_tbcnn  # noqa: F401

    with gzip.open(path, "rt") as file:
        stories = [json.loads(line)["text"] for line in file][::HELD_OUT_STRIDE]
    sentences = [sentence for story in stories for sentence in re.split(r"(?<=[a-z]\.)\s+", story)][:SENTENCE_COUNT]
    rates = {}
    for name, texts in {"stories/s": stories, "sentences/s": sentences}.items():
        extract = pipeline("relation-extraction", device=device)
        extract("Ada Lovelace was born in London.")
        rates[name] = len(texts) / measure_best_time(lambda extract=extract, texts=texts: extract(texts), 1)
    return rates


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("file")
    parser.add_argument("--baseline")
    args = parser.parse_args()
    program = f"import json, raw_text; print(json.dumps(raw_text.measure_rates({args.file!r}, {args.device!r})))"
    sources = {"this checkout": ROOT / "src"} | ({"baseline": args.baseline} if args.baseline else {})
    runs = {name: [] for name in sources}
    for name, source in 2 * list(sources.items()):  # alternating, so that a drift in the machine's speed affects both
        runs[name].append(json.loads(run_python("-c", program, PYTHONPATH=f"{source}:{ROOT / 'benchmarks'}")[0]))
    rates = {name: {unit: max(run[unit] for run in results) for unit in results[0]} for name, results in runs.items()}
    for name, figures in rates.items():
        print_figures(name, figures)
    if args.baseline:
        print_figures(
            "Times the baseline",
            {unit: rates["this checkout"][unit] / rate for unit, rate in rates["baseline"].items()},
        )
    import_seconds, extract_seconds = (
        min(run_python(*arguments)[1] for _ in range(3))
        for arguments in (
            ("-c", "import torch, transformers.modeling_utils"),
            ("-m", "hf_tbcnn", "extract", ROOT / "examples/article.txt"),
        )
    )
    print_figures("Start-up, s", {"importing torch and the model base": import_seconds, "extract": extract_seconds})


if __name__ == "__main__":
    main()
