"""Train the tree CNN on the evidence paths of DocRED, Re-DocRED, CDR or GDA.

    accelerate launch examples/train_docred.py --output_dir out                          # downloads DocRED
    accelerate launch examples/train_docred.py --data_dir DIRECTORY --output_dir out

The script takes every option of `hf-tbcnn train`.
"""

import sys
from contextlib import redirect_stdout

import hf_tbcnn
from hf_tbcnn import TreeCNNTrainer, prepare_dataset


def main() -> None:
    # `options` has the data and model options. `arguments` has the `TrainingArguments` fields that were given.
    options, arguments = hf_tbcnn.parse_training_arguments(task="documents", default_dataset="docred")
    hf_tbcnn.check_output_directory(options, arguments)

    # Each split is a `datasets.Dataset` with a row per document. Use `map` or `filter` on them here.
    corpus = hf_tbcnn.load_training_corpus(options, arguments)

    # The labels and entity types come from the training split.
    model, processor = hf_tbcnn.build_model(options, corpus, seed=arguments.get("seed", 42))
    args = hf_tbcnn.create_training_arguments(options, arguments, corpus, model.config)
    processor.to(args.device)

    # Parse, tokenise and find evidence paths once. A prepared row is a passage, usually a whole document.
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
        # Training keeps the epoch with the best validation F1, and selects the threshold on the validation split.
        result = trainer.train(args.resume_from_checkpoint, overwrite=options.overwrite_output_dir)
        metrics = {"train": result.metrics, "eval": trainer.evaluate()}
        if "test" in splits:  # DocRED's has no labels; `save_run` writes its predictions to result.json
            metrics["test"] = trainer.predict(splits["test"]).metrics

        trainer.save_run(metrics)
        if args.push_to_hub:
            trainer.push_to_hub()
    hf_tbcnn.print_metrics(metrics)


if __name__ == "__main__":
    with hf_tbcnn.report_errors():
        main()
