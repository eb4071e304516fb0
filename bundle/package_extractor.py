"""Calibrate a run of `train_extractor.py`, and bundle it in half precision.

python bundle/package_extractor.py RUN/extractor CORPORA/re-docred/dev_revised.json.gz
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from relation_corpora import ADDED_RELATIONS, AUXILIARY_PREFIX
from safetensors.torch import save

from hf_tbcnn import load_checkpoint, read_dataset, relabelled_model
from hf_tbcnn.core.directories import get_bundled_directory
from hf_tbcnn.evaluation.predictions import create_evaluator
from hf_tbcnn.loading import ModelAndProcessor
from hf_tbcnn.syntax.parsers import BuiltinParser
from hf_tbcnn.training.vectors.sources import BUNDLED_VECTORS, TABLE_NAME, load_bundled_vectors

BUNDLED = get_bundled_directory()
WEIGHTS = "extractor.safetensors"
THRESHOLD, MIN_CALIBRATED_SCORE = 0.5, 0.05


def calibrate_scores(checkpoint: ModelAndProcessor, validation: Dataset) -> None:
    """Fit Platt's scale and offset to the validation scores, and fold them into the classifier."""
    model, processor = checkpoint
    report = create_evaluator(model.config, processor, validation).evaluate_model(model, THRESHOLD)
    is_labelled = np.array([label.startswith("P") and label not in ADDED_RELATIONS for label in model.config.labels])
    selected = (report.scores > MIN_CALIBRATED_SCORE) & is_labelled
    scores, labels = (
        torch.from_numpy(report.scores[selected]).double(),
        torch.from_numpy(report.labels[selected]).double(),
    )
    logits, parameters = scores.logit(1e-7), torch.tensor([1.0, 0.0], dtype=torch.double)
    features = torch.stack([logits, torch.ones_like(logits)], 1)
    for _ in range(200):  # Newton's method, damped
        fitted = (features @ parameters).sigmoid()
        hessian = features.T @ (features * (fitted * (1 - fitted))[:, None])
        parameters -= 0.2 * torch.linalg.solve(hessian, features.T @ (fitted - labels))
    (scale, offset), classifier = parameters.tolist(), model.network.classifier
    classifier.weight.data *= scale
    classifier.bias.data *= scale
    classifier.bias.data[1:] += offset  # a logit is relative to that of label 0
    print(f"scale {scale:.2f}, offset {offset:.2f}")
    for centre in (0.55, 0.7, 0.8, 0.9):
        print(f"score {centre}: {labels[(fitted - centre).abs() < 0.05].mean():.2f} correct")


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("run", type=Path)
    argument_parser.add_argument("validation", type=Path)
    args = argument_parser.parse_args()
    run, validation = load_checkpoint(args.run), read_dataset(args.validation)
    if run[1].builtin_parser.fingerprint != BuiltinParser.load().fingerprint:
        raise SystemExit("This run was not trained with the bundled word encoder and parser. Train it again.")
    labels = [label for label in run[0].config.labels if not label.startswith(AUXILIARY_PREFIX)]
    model, processor = checkpoint = relabelled_model(run, validation, labels=labels, keep_labels=False, tagger=False)
    model.config.relation_types, model.config.is_fine_tuned = run[0].config.relation_types, False
    calibrate_scores(checkpoint, validation)
    model.config.threshold = THRESHOLD
    weights = {name: weight.half() for name, weight in model.state_dict().items()}
    if not weights.pop(TABLE_NAME).equal(load_bundled_vectors().table.half()):
        raise SystemExit("This run's word vectors are not the bundled ones. Train it again.")
    # The frozen word vectors are already in the package, so their file serves as a second shard.
    shards = dict.fromkeys(weights, WEIGHTS) | {TABLE_NAME: BUNDLED_VECTORS.name}
    (BUNDLED / WEIGHTS).write_bytes(save(weights, {"format": "pt"}))
    (BUNDLED / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": shards}, indent=1) + "\n"
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        model.save_pretrained(temporary_directory)
        processor.save_pretrained(temporary_directory)
        shutil.copyfile(Path(temporary_directory, "tokenizer.json"), BUNDLED / "tokenizer.json")
        for name in ("config.json", "processor_config.json", "tokenizer_config.json"):
            settings = json.loads(Path(temporary_directory, name).read_text(encoding="utf-8"))
            # The package itself is its code.
            for key in ("auto_map", "custom_pipelines"):
                settings.pop(key, None)
            (BUNDLED / name).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
