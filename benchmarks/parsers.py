"""Each parser's speed on NYT sentences, and its bracket F1 on treebanks.

python benchmarks/parsers.py NYT_FILE TREEBANK... [--benepar NAME_OR_DIRECTORY]
"""

import tempfile
from pathlib import Path

from benepar_peer import save_untrained_benepar
from timing import create_argument_parser, measure_best_time, print_figures

from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.data.treebanks import read_treebank
from hf_tbcnn.evaluation.brackets import compute_bracket_f1
from hf_tbcnn.syntax.cache import parse_corpus
from hf_tbcnn.syntax.registry import load_parser


def main() -> None:
    argument_parser = create_argument_parser(__doc__)
    argument_parser.add_argument("nyt")
    argument_parser.add_argument("treebanks", nargs="*")
    argument_parser.add_argument(
        "--benepar", help="by default, benepar's network on t5-small, untrained and only timed"
    )
    args = argument_parser.parse_args()
    sentences = [text.split() for text in dict.fromkeys(document["text"] for document in read_documents(args.nyt))]
    with tempfile.TemporaryDirectory() as temporary_directory:
        benepar = args.benepar or save_untrained_benepar("google-t5/t5-small", Path(temporary_directory))
        counts = {"builtin": len(sentences), "spacy:en_core_web_sm": 1500, f"benepar:{benepar}": 48}
        parsers = {load_parser(name): sentences[:count] for name, count in counts.items()}
    for parser, sample in parsers.items():
        name = parser.name.split(":")[0]
        seconds = measure_best_time(
            lambda parser=parser, sample=sample: list(parse_corpus(parser, sample, use_cache=False)),
            2 if name == "builtin" else 1,
        )
        print_figures(name, {"sentences/s": len(sample) / seconds})
        for file in args.treebanks if name != "benepar" or args.benepar else ():
            words, gold = zip(*read_treebank(file), strict=True)
            trees, lowered = (
                parser.parse(words),
                parser.parse([[word.lower() for word in sentence] for sentence in words]),
            )
            scores = {
                "F1": compute_bracket_f1(trees, gold),
                "labelled": compute_bracket_f1(trees, gold, labelled=True),
                "lower-cased": compute_bracket_f1(lowered, gold),
            }
            print_figures(f"  {Path(file).name}", scores)


if __name__ == "__main__":
    main()
