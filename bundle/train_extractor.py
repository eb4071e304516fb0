"""Train the bundled extractor from a DocRED run. Each step sums the losses of documents and of short texts.

accelerate launch examples/train_docred.py --data_dir CORPORA/docred --output_dir BASE --context_vectors false
python bundle/train_extractor.py --corpora CORPORA --base BASE --output_dir RUN

The first stage fits Re-DocRED. Its model completes the labels of DocRED's other documents for the second stage, which
adds the news and the short texts. The third gives more weight to negatives from news, without the completed labels.
A stage that `RUN` already holds is not repeated.
"""

import argparse
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import relation_corpora as corpora
import torch
from composed_texts import TextComposer
from transformers import BatchFeature, get_linear_schedule_with_warmup, set_seed

from hf_tbcnn import (
    RelationExtractionPipeline,
    TreeCNNCollator,
    TreeCNNForRelationExtraction,
    load_checkpoint,
    prepare_dataset,
    relabelled_model,
)
from hf_tbcnn.core.documents import Document
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.features.examples import get_entity_id_key
from hf_tbcnn.layers.threads import get_default_device, map_in_threads
from hf_tbcnn.loading import ModelAndProcessor
from hf_tbcnn.text.entity_finder import EntityFinder
from hf_tbcnn.text.splitting import split_document
from hf_tbcnn.training.steps.optimizer import add_muon

DOCUMENT_BATCH_SIZE, SHORT_BATCH_SIZE, SHORT_TEXT_WEIGHT, PAIRS_PER_BATCH = 5, 36, 2.0, 2000
LEARNING_RATE, WEIGHT_DECAY, TEACHER_THRESHOLD = 2e-3, 0.15, 0.5
COMPOSED_COUNT, OPENING_COUNT, MIN_TYPE_SHARE = 22_000, 5_000, 0.015
NEWS_WEIGHT = 6.0
IMPOSSIBLE_TYPES = {"P1001": "PER LOC"}
"""Re-DocRED gives office holders the jurisdiction of their office."""

Sources = list[tuple[Sequence[Document], int]]
"""Each source's documents, and the number of times that an epoch reads them."""


def create_batches(checkpoint: ModelAndProcessor, sources: Sources, size: int, seed: int = 0) -> Iterator[BatchFeature]:
    """Return an endless iterator over augmented batches of passages of similar length."""
    (model, processor), generator = checkpoint, np.random.default_rng([size, seed])
    collator = TreeCNNCollator(processor, model.config)
    parts = [prepare_dataset(documents, processor, model.config).to_list() for documents, _ in sources]
    rows = list(chain.from_iterable(parts))
    indices = np.arange(len(rows)).repeat(np.repeat([repeats for _, repeats in sources], list(map(len, parts))))
    decoded, lengths = collator.decode_rows(rows), np.array([row["length"] for row in rows])[indices]

    def iter_batches() -> Iterator[BatchFeature]:
        for epoch in count():
            order = np.argsort(lengths * generator.uniform(0.7, 1.3, len(indices)))[: len(indices) // size * size]
            for step, batch in enumerate(generator.permutation(indices[order].reshape(-1, size))):
                yield collator.pack_rows(decoded, batch, [size, seed, epoch, step]).to(model.device)

    return iter_batches()


def add_context_vectors(checkpoint: ModelAndProcessor) -> ModelAndProcessor:
    """Give a model the bundled word encoder's vectors, at first with zero weight."""
    source, processor = checkpoint[0], checkpoint[1].copy_without_weights()
    processor.context_vectors = processor.resolve_anaphors = processor.split_articles = True
    source.config.context_size = processor.builtin_parser.encoder.context_size
    model = TreeCNNForRelationExtraction(source.config)
    model.words.context.weight.data.zero_()
    model.load_state_dict(source.state_dict(), strict=False)
    return model, processor


def train_stage(
    checkpoint: ModelAndProcessor,
    streams: list[tuple[Iterator[BatchFeature], float]],
    step_count: int,
    output_directory: Path,
    learning_rate: float = LEARNING_RATE,
) -> None:
    """Weigh each pair of a stream equally, whatever the size of its batch."""
    model, processor = checkpoint
    parameters = [weight for weight in model.to(get_default_device()).train().parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in parameters if weight.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [weight for weight in parameters if weight.dim() <= 1], "weight_decay": 0.0},
    ]
    optimizer = add_muon(torch.optim.AdamW(groups, learning_rate, fused=True), model.network, torch.float32)
    schedule, start_time = get_linear_schedule_with_warmup(optimizer, step_count // 30, step_count), time.monotonic()

    def accumulate_gradients(stream: tuple[Iterator[BatchFeature], float]) -> None:
        batch = next(stream[0])
        (model(**batch).loss * stream[1] * len(batch["pairs"]) / PAIRS_PER_BATCH).backward()

    for step in range(step_count):
        list(map_in_threads(accumulate_gradients, streams))
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 200 == 0:
            print(
                f"{output_directory.name}: step {step} of {step_count}, {time.monotonic() - start_time:.0f} s",
                flush=True,
            )
            model.save_pretrained(output_directory.with_suffix(".partial"))
            processor.save_pretrained(output_directory.with_suffix(".partial"))
    model.eval().save_pretrained(output_directory)
    processor.save_pretrained(output_directory)


def create_variants(documents: Sequence[Document], finder: EntityFinder, relations: Sequence[str]) -> list[Document]:
    """Return each document as it is, and with its anaphors as mentions."""
    resolved = [finder.add_anaphors(document, split_document(document)) for document in documents]
    variants = map(corpora.narrow_evidence, [*documents, *resolved])
    return [corpora.label_document(document, document["facts"], relations) for document in variants]


def complete_labels(teacher: RelationExtractionPipeline, documents: Sequence[Document]) -> list[Document]:
    facts = [
        {(fact["head"], fact["tail"], fact["relation"]): fact for fact in document["facts"]} for document in documents
    ]
    labels = teacher.model.config.labels
    for found in teacher.predict_relations(documents, get_entity_id_key, TEACHER_THRESHOLD):
        key = found.head, found.tail, labels[found.relation]
        if key[-1] not in corpora.ADDED_RELATIONS:
            facts[found.document].setdefault(key, corpora.create_fact(*key))
    return [
        {**document, "facts": list(completed.values())} for document, completed in zip(documents, facts, strict=True)
    ]


def create_short_texts(
    directory: Path,
    documents: list[Document],
    teacher: RelationExtractionPipeline,
    relations: list[str],
    share: float = 1.0,
) -> Sources:
    """Mix the sources. Those with real sentences are repeated, because composed texts outnumber them.

    `share` scales the number of generated texts.
    """
    generator, composer, finder = random.Random(0), TextComposer(documents, seed=0), teacher.entity_finder
    labels, own_relations = teacher.model.config.labels, [*relations, *corpora.ADDED_RELATIONS]

    def score_pairs(document: Document) -> dict[tuple[int, int, str], float]:
        predictions = teacher.predict_relations([document], get_entity_id_key, 1e-3)
        return {(found.head, found.tail, labels[found.relation]): found.score for found in predictions}

    composed = (composer.compose_document(generator.random() < 0.85) for _ in range(int(share * COMPOSED_COUNT)))
    texts = [corpora.convert_composed(document, own_relations, generator) for document in composed]
    for size in generator.choices([1, 1, 2, 3], k=int(share * OPENING_COUNT)):
        joined = corpora.join_openings(generator.sample(documents, size), generator.choices([1, 1, 2], k=size))
        texts += [corpora.label_document(joined, joined["facts"], relations, joined["pairs"])] * bool(joined["pairs"])
    return [
        (texts, 1),
        (list(corpora.read_knowledgenet(directory / "knowledgenet_train.jsonl.gz", finder, score_pairs)), 4),
        (list(corpora.read_core(directory / "core.jsonl.gz", finder)), 2),
        (list(corpora.read_webred(directory / "webred.jsonl.gz", finder, labels)), 2),
    ]


def find_relation_types(documents: Sequence[Document]) -> dict[str, list[str]]:
    """Return the type pairs of each relation, without the rare ones, which are mostly typing errors."""
    counts = defaultdict(Counter)
    for document in documents:
        for fact in document["facts"]:
            counts[fact["relation"]][
                " ".join(document["entities"][fact[side]]["type"] for side in ("head", "tail"))
            ] += 1
    return {
        relation: sorted(
            pair
            for pair, number in pairs.items()
            if number >= MIN_TYPE_SHARE * pairs.total() and pair != IMPOSSIBLE_TYPES.get(relation)
        )
        for relation, pairs in counts.items()
    }


class SharedData(NamedTuple):
    corpora: Path
    relations: list[str]  # DocRED's
    revised: list[Document]  # Re-DocRED's training documents
    revised_variants: list[Document]
    finder: EntityFinder

    def read_news(self) -> corpora.NewsDocuments:
        relations = [*self.relations, *corpora.ADDED_RELATIONS]
        return corpora.read_news(self.corpora / "open/prose/wikinews.jsonl.gz", self.finder, relations)


def train_teacher(base: ModelAndProcessor, data: SharedData, step_count: int, output_directory: Path) -> None:
    labels, names = [*base[0].config.labels, *corpora.ADDED_RELATIONS], corpora.ADDED_RELATIONS
    checkpoint = add_context_vectors(
        relabelled_model(base, data.revised, labels=labels, tagger=False, relation_names=names)
    )
    streams = [(create_batches(checkpoint, [(data.revised_variants, 1)], 3, seed), 1.0) for seed in range(2)]
    train_stage(checkpoint, streams, step_count, output_directory)


def train_mixture(checkpoint: ModelAndProcessor, data: SharedData, step_count: int, output_directory: Path) -> None:
    teacher = RelationExtractionPipeline(model=checkpoint[0], processor=checkpoint[1])
    titles, directory = {document["title"] for document in data.revised}, data.corpora / "open/relations"
    annotated = read_documents(data.corpora / "docred/train_annotated.json.gz")
    completed = complete_labels(teacher, [document for document in annotated if document["title"] not in titles])
    completed = create_variants(completed, data.finder, data.relations)
    documents, news = data.revised_variants + completed, data.read_news()
    short_sources = create_short_texts(directory, documents, teacher, data.relations)
    relation_types = find_relation_types(documents + [text for texts, _ in short_sources for text in texts])
    fewrel = list(corpora.read_fewrel(directory / "fewrel.jsonl.gz", data.relations))
    labels = teacher.model.config.labels + fewrel[0]["labelled_relations"]
    checkpoint = relabelled_model(checkpoint, data.revised, labels=labels, tagger=False)
    checkpoint[0].config.relation_types = relation_types
    document_sources = [(data.revised_variants, 2), (completed, 1), (news.stories, 1)]
    short_sources += [(news.evidence, 8), (news.sentences, 1), (fewrel, 1)]
    streams = [
        (create_batches(checkpoint, document_sources, DOCUMENT_BATCH_SIZE), 1.0),
        (create_batches(checkpoint, short_sources, SHORT_BATCH_SIZE), SHORT_TEXT_WEIGHT),
    ]
    train_stage(checkpoint, streams, step_count, output_directory)


def train_on_negatives(
    checkpoint: ModelAndProcessor, data: SharedData, step_count: int, output_directory: Path
) -> None:
    teacher, news = RelationExtractionPipeline(model=checkpoint[0], processor=checkpoint[1]), data.read_news()
    short_sources = create_short_texts(
        data.corpora / "open/relations", data.revised_variants, teacher, data.relations, 0.5
    )
    streams = [
        (create_batches(checkpoint, [*short_sources, (news.evidence, 4), (news.sentences, 1)], 30), SHORT_TEXT_WEIGHT),
        (create_batches(checkpoint, [(data.revised_variants, 1)], 3), 1.5),
        (create_batches(checkpoint, [(news.stories, 2), (news.mixtures, 1)], 2), NEWS_WEIGHT),
    ]
    train_stage(checkpoint, streams, step_count, output_directory, LEARNING_RATE / 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--corpora", "--base", "--output_dir"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--steps", type=int, nargs=3, default=[900, 4500, 900], help="of the three stages")
    args = parser.parse_args()
    set_seed(0)
    revised = list(read_documents(args.corpora / "re-docred/train_part.json.gz"))
    checkpoint, finder = load_checkpoint(args.base), EntityFinder(resolve_anaphors=True)
    relations = checkpoint[0].config.labels[1:]
    data = SharedData(args.corpora, relations, revised, create_variants(revised, finder, relations), finder)
    stages = {"teacher": train_teacher, "mixture": train_mixture, "extractor": train_on_negatives}
    for (name, train), step_count in zip(stages.items(), args.steps, strict=True):
        if not (args.output_dir / name).exists():
            train(checkpoint, data, step_count, args.output_dir / name)
        checkpoint = load_checkpoint(args.output_dir / name)


if __name__ == "__main__":
    main()
