"""Train the tree CNN on bags of NYT sentences.

    accelerate launch examples/train_nyt.py --output_dir out                          # downloads NYT10
    accelerate launch examples/train_nyt.py --data_dir DIRECTORY --output_dir out
    accelerate launch examples/train_nyt.py --dataset_name sample --output_dir out    # no download

The script takes every option of `hf-tbcnn train`.
"""

import sys
from contextlib import redirect_stdout

import hf_tbcnn
from hf_tbcnn import TreeCNNTrainer, prepare_dataset


def main() -> None:
    # `options` has the data and model options. `arguments` has the `TrainingArguments` fields that were given.
    options, arguments = hf_tbcnn.parse_training_arguments(task="bags", default_dataset="nyt10")
    hf_tbcnn.check_output_directory(options, arguments)

    # Each split is a `datasets.Dataset` with a row per sentence and pair. Use `map` or `filter` on them here.
    corpus = hf_tbcnn.load_training_corpus(options, arguments)

    # The labels and entity types come from the training split.
    model, processor = hf_tbcnn.build_model(options, corpus, seed=arguments.get("seed", 42))
    args = hf_tbcnn.create_training_arguments(options, arguments, corpus, model.config)
    processor.to(args.device)

    # Parse and tokenise once. A prepared row is a bag: all the sentences of one entity pair.
    with args.main_process_first(desc="preparing"):
        splits = {name: prepare_dataset(split, processor, model.config) for name, split in corpus.splits.items()}

    trainer = TreeCNNTrainer(
        model,
        args,
        train_dataset=splits["train"],
        eval_dataset=splits.get("validation"),  # a very small corpus is cross-validated instead
        processing_class=processor,
        **hf_tbcnn.get_trainer_options(options, corpus, model.config),
    )

    with redirect_stdout(sys.stderr):  # standard output gets only the final metrics
        # Training keeps the epoch with the best validation AUC, and selects the threshold on the validation split.
        result = trainer.train(args.resume_from_checkpoint, overwrite=options.overwrite_output_dir)
        metrics = {"train": result.metrics, "eval": trainer.evaluate()}
        if "test" in splits:
            metrics["test"] = trainer.predict(splits["test"]).metrics

        trainer.save_run(metrics)
        if args.push_to_hub:
            trainer.push_to_hub()
    hf_tbcnn.print_metrics(metrics)


if __name__ == "__main__":
    with hf_tbcnn.report_errors():
        main()
