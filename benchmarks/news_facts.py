"""Sample the facts that an extractor finds in held-out Wikinews stories, for judging against their evidence.

python benchmarks/news_facts.py WIKINEWS_FILE [--model DIRECTORY]
"""

import json
import random

from timing import create_argument_parser
from transformers import pipeline

from hf_tbcnn import BUNDLED_MODEL
from hf_tbcnn.data.text_files import read_lines

HELD_OUT_STRIDE, SAMPLE_SIZE = 3, 100


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default=str(BUNDLED_MODEL))
    parser.add_argument("--seed", type=int, default=2)
    args = parser.parse_args()
    stories = [json.loads(line)["text"] for line in read_lines(args.file)][::HELD_OUT_STRIDE]
    facts = [fact for story_facts in pipeline("relation-extraction", args.model)(stories) for fact in story_facts]
    print(f"{len(facts) / len(stories):.1f} facts per story, in {len(stories)} stories")
    for index, fact in enumerate(random.Random(args.seed).sample(facts, SAMPLE_SIZE)):
        evidence = " ".join(" ".join(sentence["text"] for sentence in fact["evidence"]).split())
        print(index, fact["head"]["text"], fact["label"], fact["tail"]["text"], evidence, sep="\t")


if __name__ == "__main__":
    main()
