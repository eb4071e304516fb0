"""The scorer of each task."""

from collections.abc import Iterator

import numpy as np
import torch

from ..core.ragged import Ragged, compute_starts
from ..features.bags import BagExamples
from ..features.batches import BagBatch
from ..features.passages import PassageExamples
from ..features.paths import find_bridge_entities, list_set_bits
from ..layers.segments import Segments
from .scoring import EvidenceSentence, RelationPrediction, ScoredBatch, Scorer


class BagScorer(Scorer):
    examples: BagExamples
    pools_documents = True

    def decode_predictions(self, batch: ScoredBatch, selected: np.ndarray) -> Iterator[RelationPrediction]:
        """The evidence is all of the bag's sentences, in order of descending attention."""
        first_rows = compute_starts(self.examples.bags.lengths[batch.indices])
        for pair, relation in np.argwhere(selected).tolist():
            rows = self.examples.bags[batch.indices[pair]]
            weights = batch.attentions[first_rows[pair] : first_rows[pair] + len(rows), relation].tolist()
            sentences = zip(rows["document"].tolist(), rows["character_span"].tolist(), weights, strict=True)
            evidence = [
                EvidenceSentence(document, None, start, end, weight) for document, (start, end), weight in sentences
            ]
            evidence.sort(key=lambda sentence: -sentence.weight)
            document, head, tail = batch.pairs[pair].tolist()
            spans = rows["character_span"][rows["document"] == document]
            score, passage = float(batch.scores[pair, relation]), (int(spans.min()), int(spans.max()))
            yield RelationPrediction(document, head, tail, relation, score, evidence, [], passage)

    def _run_model(self, indices: np.ndarray) -> tuple[np.ndarray, torch.Tensor, torch.Tensor]:
        """Encode a bag that exceeds the batch budget in chunks, then pool all its sentences at once."""
        model, budget = self.model, self.batch_budget
        if self.examples.bags.lengths[indices[0]] <= budget:
            return super()._run_model(indices)
        rows, vectors = self.examples.get_rows(indices).values, []
        for chunk in np.split(rows, range(budget, len(rows), budget)):
            batch = BagBatch(**self.examples.pack_rows(Ragged(chunk, [len(chunk)])).to(model.device))
            vectors.append(model.network.encoder(model.words(batch).vectors, batch))
        bag = Segments(torch.tensor([len(rows)], device=model.device))
        logits, attentions = model.network.pool_sentences(torch.cat(vectors), bag)
        return self.examples.get_pairs(rows[:1]), logits, attentions


class PassageScorer(Scorer):
    examples: PassageExamples

    def decode_predictions(self, batch: ScoredBatch, selected: np.ndarray) -> Iterator[RelationPrediction]:
        """The evidence is the sentences of the pair's most attended path."""
        sentences, entities, mentions, links, paths = self.examples.passages.take(batch.indices)
        mention_sentences = mentions.values["sentence"] + mentions.broadcast(sentences.starts)
        mention_entities = entities.values["index"][mentions.values["entity"] + mentions.broadcast(entities.starts)]
        sentence_entities: list[set[int]] = [set() for _ in range(len(sentences.values))]
        for sentence, entity in zip(mention_sentences.tolist(), mention_entities.tolist(), strict=True):
            sentence_entities[sentence].add(entity)
        locations = sentences.values[["index", "start", "end"]].tolist()
        path_counts, sentence_offsets = links.values["path_count"], links.broadcast(sentences.starts).tolist()
        last_sentences = links.broadcast(sentences.starts + sentences.lengths - 1)
        path_starts, scored_links = compute_starts(path_counts), np.flatnonzero(links.values["is_scored"])
        for pair, relation in np.argwhere(selected).tolist():
            link = scored_links[pair]
            weights = batch.attentions[path_starts[link] : path_starts[link] + path_counts[link], relation]
            best = weights.argmax()
            bits = int(paths.values["sentences"][path_starts[link] + best])
            path = [sentence_offsets[link] + sentence for sentence in list_set_bits(bits)]
            document, head, tail = batch.pairs[pair].tolist()
            evidence = [
                EvidenceSentence._make((document, *locations[sentence], float(weights[best]))) for sentence in path
            ]
            bridges = find_bridge_entities(head, tail, [sentence_entities[sentence] for sentence in path])
            score = float(batch.scores[pair, relation])
            (_, start, _), (_, _, end) = locations[sentence_offsets[link]], locations[last_sentences[link]]
            yield RelationPrediction(document, head, tail, relation, score, evidence, bridges, (start, end))


SCORERS: dict[str, type[BagScorer | PassageScorer]] = {"bags": BagScorer, "documents": PassageScorer}
