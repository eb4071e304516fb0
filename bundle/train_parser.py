"""Train the parser that `train_encoder.py` starts from: fine-tune a Hub encoder on treebanks, then distil it.

python bundle/train_parser.py --treebanks TREEBANKS --docred DOCRED --work_dir WORK
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, load_model, save_file, save_model
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup, set_seed

from hf_tbcnn.core.normalization import unescape_word
from hf_tbcnn.data.text_files import read_lines
from hf_tbcnn.data.treebanks import read_treebank
from hf_tbcnn.evaluation.brackets import compute_bracket_f1
from hf_tbcnn.layers.word_encoder import BiLSTMWordEncoder, batch_by_length, get_padded_length
from hf_tbcnn.syntax.parsers import BuiltinParser
from hf_tbcnn.syntax.span_parser import SpanScorer
from hf_tbcnn.syntax.trees import Tree, create_tree
from hf_tbcnn.training.vectors.sources import load_hub_vectors

TEACHER = "distilbert/distilbert-base-uncased"
MAX_WORDS = 100


class Example(NamedTuple):
    words: list[str]
    tree: Tree
    span_probabilities: Tensor | None = None


class HubWordEncoder(nn.Module):
    """A Hub encoder with the interface of `BiLSTMWordEncoder`. A word is its last piece."""

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(TEACHER)
        self.encoder = AutoModel.from_pretrained(TEACHER, attention_dropout=0.0, attn_implementation="eager")
        self.encoder.get_input_embeddings().requires_grad_(False)

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        plain = [[unescape_word(word) for word in words] for words in sentences]
        batch = self.tokenizer(plain, is_split_into_words=True, padding=True, return_tensors="pt")
        states = self.encoder(batch.input_ids, batch.attention_mask).last_hidden_state
        positions = []
        for row, end in enumerate(batch.attention_mask.sum(1).tolist()):
            last = {word: piece for piece, word in enumerate(batch.word_ids(row))}
            positions.append(
                [0] + [last.get(word, end - 1) for word in range(get_padded_length(len(sentences[0])) - 1)]
            )
        return states[torch.arange(len(positions))[:, None], torch.tensor(positions)]


class ParserNetwork(nn.Module):
    def __init__(self, reader: nn.Module, scorer: SpanScorer) -> None:
        super().__init__()
        self.reader, self.scorer = reader, scorer

    @torch.inference_mode()
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        return self.scorer.decode_trees(self.reader(sentences), list(map(len, sentences)))


def join_words(example: Example) -> Example:
    """Rejoin hyphenated words and, at times, names with underscores, as the NYT corpus writes them."""
    words, (phrases, tags), _ = example
    names = random.random() < 0.3
    joined: list[str] = []
    new_tags: list[str] = []
    gaps = {}
    for position, (word, tag) in enumerate(zip(words, tags, strict=True)):
        if position and "HYPH" in (tag, tags[position - 1]):
            joined[-1], new_tags[-1] = joined[-1] + word, tag if tag in ("NNP", "CD") else "JJ"
        elif position and names and tag == tags[position - 1] == "NNP":
            joined[-1] += "_" + word
        else:
            gaps[position] = len(joined)
            joined.append(word)
            new_tags.append(tag)
    gaps[len(words)] = len(joined)
    kept = [
        (gaps[start], gaps[end], label)
        for start, end, label in phrases
        if start in gaps and end in gaps and not (gaps[end] - gaps[start] == 1 and label == "NML")
    ]
    return Example(joined, create_tree(kept, new_tags))


def vary_tokenization(examples: list[Example]) -> list[Example]:
    return [join_words(example) if random.random() < 0.35 else example for example in examples]


def lowercase_sample(examples: list[Example]) -> list[Example]:
    return [
        example._replace(words=[word.lower() for word in example.words]) if random.random() < 0.35 else example
        for example in examples
    ]


def compute_parser_loss(scorer: SpanScorer, states: Tensor, batch: list[Example]) -> Tensor:
    label_ids = {name: index for index, name in enumerate(scorer.label_names)}
    tag_ids = {name: index for index, name in enumerate(scorer.tag_names)}
    scores, starts, ends = scorer(states)
    phrases = [(row, *phrase) for row, example in enumerate(batch) for phrase in example.tree.phrases]
    spans = torch.tensor([phrase[:3] for phrase in phrases])
    labels = torch.tensor([label_ids.get(phrase[3], -100) for phrase in phrases])
    tags = torch.full(states.shape[:2], -100)
    targets, real = torch.zeros_like(scores), torch.zeros_like(scores)
    targets[tuple(spans.T)] = 1
    for row, (words, tree, probabilities) in enumerate(batch):
        tags[row, 1 : len(words) + 1] = torch.tensor([tag_ids.get(tag, -100) for tag in tree.tags])
        real[row, :, : len(words) + 1] = 1
        if probabilities is not None:
            targets[row] = probabilities
    entropy = nn.functional.cross_entropy
    return (
        nn.functional.binary_cross_entropy_with_logits(scores, targets, real.triu(1), reduction="sum")
        + 0.5 * entropy(scorer.compute_label_logits(starts, ends, spans), labels, reduction="sum")
        + 0.5 * entropy(scorer.tagger(states).flatten(0, 1), tags.flatten(), reduction="sum")
    )


def evaluate_parser(parser: ParserNetwork, examples: list[Example]) -> float:
    batches = list(batch_by_length([len(example.words) for example in examples], 3000))
    predicted = [tree for batch in batches for tree in parser.eval().parse([examples[at].words for at in batch])]
    return compute_bracket_f1(predicted, [examples[at].tree for batch in batches for at in batch])


def train_parser(
    parser: ParserNetwork,
    rates: tuple[float, float],
    epochs: int,
    batch_words: int,
    sample_epoch: Callable,
    dev: list[Example],
) -> None:
    """Train on `sample_epoch(epoch)` each epoch, with one learning rate for the reader and one for the scorer."""
    plan = []
    for epoch in range(epochs):
        examples = sample_epoch(epoch)
        random.shuffle(examples)
        batches = list(batch_by_length([len(example.words) for example in examples], batch_words))
        random.shuffle(batches)
        plan.append([[examples[position] for position in batch] for batch in batches])
    groups = [{"params": part.parameters(), "lr": rate} for part, rate in zip(parser.children(), rates, strict=True)]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 100, sum(map(len, plan)))
    for epoch, epoch_batches in enumerate(plan, 1):
        parser.train()
        for batch in epoch_batches:
            with torch.autocast("cpu"):
                states = parser.reader([example.words for example in batch])
                loss = compute_parser_loss(parser.scorer, states, batch) / batch_words
            loss.backward()
            nn.utils.clip_grad_norm_(parser.parameters(), 2.0, foreach=True)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        with torch.autocast("cpu"):
            print(
                f"{type(parser.reader).__name__} epoch {epoch}: gum-dev F1 {evaluate_parser(parser, dev):.4f}",
                flush=True,
            )


def read_wikipedia_sentences(directory: Path) -> list[list[str]]:
    """DocRED's training and test text. Its dev text is left for measuring the extractor."""
    sentences = []
    for name in ("train_annotated", "test"):
        for document in json.loads("".join(read_lines(directory / f"{name}.json.gz"))):
            for words in document["sents"]:
                text = " ".join(words)
                sentences.append((text.replace(" - ", "-") if random.random() < 0.4 else text).split())
    return [words for words in sentences if 0 < len(words) <= MAX_WORDS]


@torch.no_grad()
def label_with_teacher(teacher: ParserNetwork, sentences: list[list[str]], cache: Path) -> list[Example]:
    """The teacher's trees and span probabilities for plain sentences."""
    batches = list(batch_by_length([len(words) for words in sentences], 2000))
    if not cache.exists():
        with torch.autocast("cpu"):
            read = [teacher.eval().reader([sentences[position] for position in batch]) for batch in batches]
        save_file({str(number): states.bfloat16() for number, states in enumerate(read)}, cache)
    saved, examples = load_file(cache), []
    for number, batch in enumerate(batches):
        states, chosen = saved[str(number)].float(), [sentences[position] for position in batch]
        trees = teacher.scorer.decode_trees(states, [len(words) for words in chosen])
        examples += map(Example, chosen, trees, teacher.scorer(states)[0].sigmoid().half())
    return examples


def read_treebanks(directory: Path) -> list[list[Example]]:
    """Return GUM's training split, MASC, CRAFT and GUM's dev split."""
    return [
        [Example(*pair) for pair in read_treebank(directory / f"{name}.ptb.gz") if len(pair[0]) <= MAX_WORDS]
        for name in ("gum-train", "masc", "craft", "gum-dev")
    ]


def select_bias(parser: ParserNetwork, dev: list[Example]) -> None:
    by_bias = {}
    for bias in (0.0, 0.25, 0.5, 0.75, 1.0):
        parser.scorer.settings["bias"] = bias
        by_bias[bias] = evaluate_parser(parser, dev)
    parser.scorer.settings["bias"] = max(by_bias, key=by_bias.__getitem__)
    print("gum-dev F1 by bias:", by_bias)


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    for name in ("treebanks", "docred", "work_dir"):
        argument_parser.add_argument(f"--{name}", type=Path, required=True)
    args = argument_parser.parse_args()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    set_seed(0)
    gum, masc, craft, dev = read_treebanks(args.treebanks)
    label_counts = Counter(label for example in gum + masc for _, _, label in example.tree.phrases)
    labels = sorted(label for label, count in label_counts.items() if count >= 20)
    tags = sorted({tag for example in gum for tag in example.tree.tags})
    sentences = read_wikipedia_sentences(args.docred)

    hub_encoder, teacher_file = HubWordEncoder(), args.work_dir / "teacher.safetensors"
    teacher = ParserNetwork(hub_encoder, SpanScorer(hub_encoder.encoder.config.hidden_size, 256, labels, tags))
    if not teacher_file.exists():
        train_parser(
            teacher, (1.5e-4, 1e-3), 5, 700, lambda _: vary_tokenization(gum + masc + random.sample(craft, 1200)), dev
        )
        save_model(teacher, str(teacher_file))
    load_model(teacher, teacher_file)
    distilled = label_with_teacher(teacher, sentences, args.work_dir / "teacher_states.safetensors")

    set_seed(0)
    tokenizer, vectors = load_hub_vectors(TEACHER, 96)
    reader = BiLSTMWordEncoder(tokenizer.backend_tokenizer.to_str(), 96, hidden_size=128, layers=3, dropout=0.15)
    reader.pieces.weight.copy_(vectors).requires_grad_()
    student = ParserNetwork(reader, SpanScorer(reader.output_size, 128, labels, tags))

    def sample_epoch(epoch: int) -> list[Example]:
        return lowercase_sample(
            distilled + vary_tokenization(gum + masc + random.sample(craft, 8000 if epoch < 14 else 2000))
        )

    train_parser(student, (4e-3, 2e-3), 20, 1500, sample_epoch, dev)
    select_bias(student, dev)
    BuiltinParser(student.reader, student.scorer).save_weights(args.work_dir)


if __name__ == "__main__":
    main()
