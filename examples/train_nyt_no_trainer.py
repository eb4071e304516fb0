"""Train the tree CNN on bags of NYT sentences with a plain Accelerate loop.

accelerate launch examples/train_nyt_no_trainer.py --output_dir out                        # downloads NYT10
accelerate launch examples/train_nyt_no_trainer.py --data_dir DIRECTORY --output_dir out
accelerate launch examples/train_nyt_no_trainer.py --dataset_name sample --output_dir out  # no download
"""

import argparse
import copy
import json
import sys

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from transformers import get_linear_schedule_with_warmup, set_seed

import hf_tbcnn
from hf_tbcnn import TreeCNNCollator, choose_threshold, evaluate_model, new_model, prepare_dataset


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data_dir", help="a directory with train, validation and test files")
    parser.add_argument("--dataset_name", help="a Hub dataset, sample, nyt10 (the default) or nyt10m")
    parser.add_argument("--output_dir", required=True)
    parser.add_argument("--overwrite_output_dir", action="store_true")
    parser.add_argument("--num_train_epochs", type=int, help="by default, the recipe's value for the data size")
    parser.add_argument("--per_device_train_batch_size", type=int, help="by default, the recipe's value")
    parser.add_argument("--learning_rate", type=float, help="by default, the recipe's value")
    parser.add_argument("--seed", type=int, default=42)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    options = hf_tbcnn.RunOptions(
        data_dir=args.data_dir,
        dataset_name=args.dataset_name or (None if args.data_dir else "nyt10"),
        overwrite_output_dir=args.overwrite_output_dir,
    )
    hf_tbcnn.check_output_directory(options, {"output_dir": args.output_dir})
    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    set_seed(args.seed)

    with accelerator.main_process_first():
        corpus = hf_tbcnn.load_training_corpus(options, {"eval_strategy": "epoch"})
        model, processor = new_model(corpus.splits["train"], task="bags", labels=corpus.labels)
        processor.to(accelerator.device)
        splits = {name: prepare_dataset(split, processor, model.config) for name, split in corpus.splits.items()}

    schedule = hf_tbcnn.get_schedule(model.config, len(corpus.splits["train"]))
    epoch_count = args.num_train_epochs or schedule["num_train_epochs"]
    batch_size = args.per_device_train_batch_size or schedule["per_device_train_batch_size"]
    loader = DataLoader(splits["train"], batch_size, shuffle=True, collate_fn=TreeCNNCollator(processor, model.config))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": schedule["weight_decay"]},
        {"params": [weight for weight in weights if weight.dim() <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, args.learning_rate or schedule["learning_rate"], fused=True)
    step_count = epoch_count * len(loader)
    scheduler = get_linear_schedule_with_warmup(optimizer, step_count // 20, step_count)
    wrapped_model, optimizer, loader, scheduler = accelerator.prepare(model, optimizer, loader, scheduler)

    best_auc, best_weights = -1.0, None
    for epoch in range(1, epoch_count + 1):
        wrapped_model.train()
        for batch in loader:
            accelerator.backward(wrapped_model(**batch).loss)
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
        auc = evaluate_model(model, processor, splits["validation"])["auc"]
        accelerator.print(f"epoch {epoch}: validation AUC {auc:.4f}", file=sys.stderr)
        if auc >= best_auc:
            best_auc, best_weights = auc, copy.deepcopy(model.state_dict())

    model.load_state_dict(best_weights)
    model.config.threshold = choose_threshold(model, processor, splits["validation"])
    if accelerator.is_main_process:
        model.save_pretrained(args.output_dir)
        processor.save_pretrained(args.output_dir)
        prefixes = {"validation": "eval", "test": "test"}
        metrics = {
            f"{prefix}_{name}": value
            for split, prefix in prefixes.items()
            if split in splits
            for name, value in evaluate_model(model, processor, splits[split]).items()
        }
        print(json.dumps(metrics, indent=2))
    accelerator.end_training()


if __name__ == "__main__":
    with hf_tbcnn.report_errors():
        main()
