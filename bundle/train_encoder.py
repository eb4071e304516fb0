"""Train the shared word encoder with its three heads: the parser, the tagger and the context vectors.

python bundle/train_encoder.py --corpora CORPORA --work_dir WORK    # WORK holds the output of train_parser.py

The context vectors learn the part of a Hub encoder's word states that the static word vectors do not predict.
"""

import argparse
import random
import time
from collections.abc import Sequence
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import torch
from composed_texts import TextComposer
from entity_corpora import CONLL_FILES, TYPES, TaggedSentence, find_location_names, read_conll, tag_documents
from relation_corpora import read_rows, read_training_rows
from torch import Tensor, nn
from train_parser import (
    MAX_WORDS,
    Example,
    ParserNetwork,
    compute_parser_loss,
    read_treebanks,
    select_bias,
    vary_tokenization,
)
from transformers import get_linear_schedule_with_warmup, set_seed

from hf_tbcnn.core.directories import get_bundled_directory
from hf_tbcnn.core.documents import create_document
from hf_tbcnn.core.normalization import unescape_word
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.features.vocabulary import tokenize_words
from hf_tbcnn.layers.threads import map_in_threads
from hf_tbcnn.layers.word_encoder import BiLSTMWordEncoder, batch_by_length
from hf_tbcnn.syntax.parsers import BuiltinParser
from hf_tbcnn.text.splitting import split_document
from hf_tbcnn.text.tagger import TAGGER_FILE
from hf_tbcnn.text.tagger_head import TaggerHead
from hf_tbcnn.training.vectors.sources import load_bundled_vectors, load_hub_encoder

TEACHER, TEACHER_SIZE, TEACHER_LAYERS = "sentence-transformers/all-MiniLM-L6-v2", 384, slice(3, None)
CONTEXT_SIZE, ADDED_PIECE_SIZE = 96, 64
EPOCH_COUNT, BATCH_WORDS, BATCHES_PER_STEP, LEARNING_RATE = 5, 800, 2, 3e-3
PROSE_COUNT, COMPOSED_PER_EPOCH, CRAFT_PER_EPOCH, LOWER_CASE_SHARE = 2400, 2000, 3000, 0.15
TAGGER_WEIGHT, CONTEXT_WEIGHT = 3.0, 8.0
MALE_WORDS = "he his john david peter james robert ahmed carlos ivan hans luigi raj"
FEMALE_WORDS = "she her mary anna susan elizabeth maria fatima carmen olga helga giulia priya"


class Sentence(NamedTuple):
    syntax: Example
    allowed_tags: list[int]  # empty if the entities are unknown
    teacher_states: Tensor | None = None  # (words, teacher size), less their prediction from the static vectors


class Student(nn.Module):
    """The encoder with its heads. It starts as `parser`, with further piece features of zero weight."""

    def __init__(self, parser: BuiltinParser) -> None:
        super().__init__()
        weights, static = parser.encoder.state_dict(), load_bundled_vectors().table
        residual = subtract_linear_fit(static, weights["pieces.weight"])
        added = residual @ torch.linalg.eigh(residual.T @ residual).eigenvectors[:, -ADDED_PIECE_SIZE:]
        weights["pieces.weight"] = torch.cat([added / added.std(), weights["pieces.weight"]], 1)
        for name in ("layers.0.weight_ih_l0", "layers.0.weight_ih_l0_reverse"):
            weights[name] = nn.functional.pad(weights[name], (ADDED_PIECE_SIZE, 0))
        settings = {"piece_size": weights["pieces.weight"].shape[1], "dropout": 0.1, "context_size": CONTEXT_SIZE}
        self.encoder, self.scorer = BiLSTMWordEncoder(**parser.encoder.settings | settings), parser.scorer
        self.encoder.load_state_dict(weights, strict=False)
        self.tagger = TaggerHead(self.encoder.output_size, TYPES)
        self.decoder = nn.Linear(CONTEXT_SIZE, TEACHER_SIZE)

    def accumulate_gradients(self, batch: list[Sentence]) -> Tensor:
        """Return the parser's, the tagger's and the context vectors' loss per word."""
        words = [sentence.syntax.words for sentence in batch]
        states = self.encoder([[*map(str.lower, row)] if random.random() < LOWER_CASE_SHARE else row for row in words])
        context_loss = states.new_zeros(())
        if rows := [row for row, sentence in enumerate(batch) if sentence.teacher_states is not None]:
            lengths = torch.tensor([len(words[row]) for row in rows])
            word_states = states[rows, 1:][torch.arange(states.shape[1] - 1) < lengths[:, None]]
            targets = torch.cat([batch[row].teacher_states for row in rows]).float()
            context_loss = (self.decoder(self.encoder.project_context(word_states)) - targets).square().mean(1).sum()
        parser_loss = compute_parser_loss(self.scorer, states, [sentence.syntax for sentence in batch])
        tagger_loss = self.tagger.compute_loss(states, [sentence.allowed_tags for sentence in batch])
        losses = torch.stack([parser_loss, tagger_loss, context_loss]) / BATCH_WORDS
        (losses @ torch.tensor([1.0, TAGGER_WEIGHT, CONTEXT_WEIGHT])).backward()
        return losses.detach()


def subtract_linear_fit(targets: Tensor, inputs: Tensor) -> Tensor:
    inputs = nn.functional.pad(inputs, (0, 1), value=1.0)
    return targets - inputs @ torch.linalg.solve(inputs.T @ inputs, inputs.T @ targets)


def fit_gender_axis(encoder: BiLSTMWordEncoder) -> list[float]:
    """Express the static vectors' axis from male to female words as a linear function of the encoder's pieces."""
    tokenizer, table = load_bundled_vectors(128)
    male, female = (
        torch.stack([table[pieces].mean(0) for pieces in tokenize_words(tokenizer, words.split()).to_lists()]).mean(0)
        for words in (MALE_WORDS, FEMALE_WORDS)
    )
    projections = (table - (male + female) / 2) @ (2 * (female - male) / (female - male).square().sum())
    inputs = nn.functional.pad(encoder.pieces.weight.detach(), (0, 1), value=1.0)
    return [round(value, 5) for value in torch.linalg.solve(inputs.T @ inputs, inputs.T @ projections).tolist()]


def compute_teacher_states(sentences: Sequence[list[str]]) -> list[Tensor]:
    """Return each word's state, less the linear prediction from its static vector."""
    (hub_tokenizer, teacher), (tokenizer, table) = load_hub_encoder(TEACHER), load_bundled_vectors()
    first_id, last_id = hub_tokenizer.cls_token_id, hub_tokenizer.sep_token_id
    vocabulary = list({word for words in sentences for word in words})
    pieces = dict(zip(vocabulary, tokenize_words(tokenizer, [*map(unescape_word, vocabulary)]).to_lists(), strict=True))
    piece_ids = [[piece for word in words for piece in pieces[word]] for words in sentences]

    @torch.no_grad()
    def encode_batch(indices: list[int]) -> tuple[Tensor, Tensor]:
        rows = [torch.tensor([first_id, *piece_ids[index], last_id]) for index in indices]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        layers = teacher(ids, ids > 0, output_hidden_states=True).hidden_states[TEACHER_LAYERS]
        states = sum(nn.functional.layer_norm(layer, layer.shape[2:]) for layer in layers) / len(layers)
        positions = torch.arange(ids.shape[1])
        is_piece = (positions > 0) & (positions <= torch.tensor([len(piece_ids[index]) for index in indices])[:, None])
        counts = torch.tensor([len(pieces[word]) for index in indices for word in sentences[index]])
        inputs = torch.cat([states[is_piece], table[ids[is_piece]]], 1)
        return torch.segment_reduce(inputs, "mean", lengths=counts).half().split([states.shape[2], table.shape[1]], 1)

    batches = list(batch_by_length(list(map(len, piece_ids)), 1500))
    order = list(chain.from_iterable(batches))
    states, static = (torch.cat(parts).float() for parts in zip(*map_in_threads(encode_batch, batches), strict=True))
    residuals = subtract_linear_fit(states, static)
    parts = residuals.div_(residuals.std()).half().split([len(sentences[index]) for index in order])
    by_index = dict(zip(order, parts, strict=True))
    return [by_index[index] for index in range(len(sentences))]


def label_syntax(parser: BuiltinParser, sentences: Sequence[TaggedSentence]) -> list[Sentence]:
    """Add the trees and span probabilities of the initial parser."""

    def parse_batch(states: Tensor, lengths: list[int]) -> list[tuple]:
        probabilities = parser.scorer(states)[0].sigmoid().half()
        return list(zip(parser.scorer.decode_trees(states, lengths), probabilities, strict=True))

    sentences = [sentence for sentence in sentences if 0 < len(sentence.words) <= MAX_WORDS]
    labels = parser.encoder.map_sentences(parse_batch, [sentence.words for sentence in sentences])
    return [Sentence(Example(words, *label), tags) for (words, tags), label in zip(sentences, labels, strict=True)]


def read_prose(directory: Path) -> list[TaggedSentence]:
    stories = read_training_rows(directory / "wikinews.jsonl.gz")
    texts = [row["text"] for row in stories + random.sample(read_rows(directory / "wikipedia.jsonl.gz"), PROSE_COUNT)]
    sentences = (words for text in texts for words in split_document(create_document(text, [])).get_sentences(text))
    return [TaggedSentence(list(words), []) for words in sentences]


def plan_batches(corpora: Path, parser: BuiltinParser) -> list[list[Sentence]]:
    documents = list(read_documents(corpora / "docred/train_annotated.json.gz"))
    location_names, composer = find_location_names(documents), TextComposer(documents, seed=1)
    tagged = [*tag_documents(documents), *read_prose(corpora / "open/prose")]
    for name in CONLL_FILES:
        tagged += read_conll(corpora / "open/entities" / name, location_names)
    sentences = label_syntax(parser, [sentence for sentence in tagged if len("".join(sentence.words)) <= 500])
    teacher_states = compute_teacher_states([sentence.syntax.words for sentence in sentences])
    sentences = [
        sentence._replace(teacher_states=states) for sentence, states in zip(sentences, teacher_states, strict=True)
    ]
    (gum, masc, craft, _), batches = read_treebanks(corpora / "treebanks"), []
    for _ in range(EPOCH_COUNT):
        composed = tag_documents(composer.compose_document(with_anaphors=False) for _ in range(COMPOSED_PER_EPOCH))
        gold = vary_tokenization(gum + masc + random.sample(craft, CRAFT_PER_EPOCH))
        epoch = sentences + label_syntax(parser, list(composed)) + [Sentence(example, []) for example in gold]
        random.shuffle(epoch)
        groups = list(batch_by_length([len(sentence.syntax.words) for sentence in epoch], BATCH_WORDS))
        batches += [[epoch[index] for index in group] for group in random.sample(groups, len(groups))]
    return batches


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--corpora", "--work_dir"):
        argument_parser.add_argument(name, type=Path, required=True)
    argument_parser.add_argument("--output_dir", type=Path, default=get_bundled_directory())
    args = argument_parser.parse_args()
    set_seed(0)
    parser = BuiltinParser.load(args.work_dir.joinpath)
    steps = list(batched(plan_batches(args.corpora, parser), BATCHES_PER_STEP))
    student, start_time, losses = Student(parser).train(), time.monotonic(), []
    parameters = [weight for weight in student.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 150, len(steps))
    for step, batches in enumerate(steps):
        losses += map_in_threads(student.accumulate_gradients, batches)
        nn.utils.clip_grad_norm_(parameters, 4.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 300 == 0:
            seconds = time.monotonic() - start_time
            print(f"step {step} of {len(steps)}, {seconds:.0f} s: {torch.stack(losses[-600:]).mean(0)}", flush=True)
    select_bias(ParserNetwork(student.eval().encoder, student.scorer), read_treebanks(args.corpora / "treebanks")[-1])
    BuiltinParser(student.encoder, student.scorer).save_weights(args.output_dir)
    student.tagger.settings["gender_axis"] = fit_gender_axis(student.encoder)
    student.tagger.settings["encoder_fingerprint"] = student.encoder.fingerprint
    (args.output_dir / TAGGER_FILE).write_bytes(student.tagger.to_bytes())


if __name__ == "__main__":
    main()
