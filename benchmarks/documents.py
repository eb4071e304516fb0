"""Documents a second: with entities given, beside a per-path BiLSTM; and from raw text, beside BERT NER alone.

python benchmarks/documents.py DOCRED_DEV_FILE [--device cuda]
"""

from timing import create_argument_parser, measure_best_time, print_figures
from transformers import pipeline

from hf_tbcnn import RelationExtractionPipeline, new_model
from hf_tbcnn.data.readers import read_documents

SLOW_SYSTEM_DOCUMENTS = 40


def main() -> None:
    argument_parser = create_argument_parser(__doc__)
    argument_parser.add_argument("file")
    argument_parser.add_argument(
        "--ner", default="dslim/bert-base-NER", help="the tagger to compare with; none to leave it out"
    )
    args = argument_parser.parse_args()
    documents = list(read_documents(args.file))
    texts, few = [document["text"] for document in documents], slice(SLOW_SYSTEM_DOCUMENTS)
    extract = pipeline("relation-extraction", device=args.device)
    print_figures(
        "Entities given; paths, parsing and facts included",
        {"documents/s": len(documents) / measure_best_time(lambda: extract(documents), 2)},
    )

    # Its speed does not depend on its weights. A threshold of 1 keeps untrained ones from making facts.
    model, processor = new_model(documents, recipe="paper", parser="none")
    lstm = RelationExtractionPipeline(model=model, processor=processor, device=args.device, threshold=1.0)
    print_figures(
        "Per-path BiLSTM", {"documents/s": len(documents[few]) / measure_best_time(lambda: lstm(documents[few]), 1)}
    )

    print_figures("Raw text to facts", {"documents/s": len(texts) / measure_best_time(lambda: extract(texts), 1)})
    if args.ner == "none":
        return
    tagger = pipeline("token-classification", args.ner, aggregation_strategy="first", stride=64, device=args.device)
    tagger(texts[0])
    our_seconds, peer_seconds = (
        measure_best_time(lambda: extract(texts[few])),
        measure_best_time(lambda: tagger(texts[few]), 1),
    )
    count = len(texts[few])
    print_figures(
        f"The first {count} texts",
        {
            "ours documents/s": count / our_seconds,
            f"{args.ner} documents/s": count / peer_seconds,
            "times": peer_seconds / our_seconds,
        },
    )


if __name__ == "__main__":
    main()
