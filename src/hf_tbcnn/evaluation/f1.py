"""Precision, recall and F1 from counts."""

from collections import Counter


def compute_f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def compute_prf(correct_count: int, predicted_count: int, gold_count: int) -> dict[str, float]:
    precision, recall = correct_count / max(predicted_count, 1), correct_count / max(gold_count, 1)
    return {"f1": compute_f1(precision, recall), "precision": precision, "recall": recall}


def compute_per_relation(
    correct: Counter[str], predicted: Counter[str], gold: Counter[str]
) -> dict[str, dict[str, float]]:
    """Return the scores and the gold count of each relation that is gold or predicted."""
    return {
        relation: {**compute_prf(correct[relation], predicted[relation], gold[relation]), "support": gold[relation]}
        for relation in sorted(gold | predicted)
    }


def compute_semeval_macro_f1(correct: Counter[str], predicted: Counter[str], gold: Counter[str]) -> float:
    """Return SemEval-2010 Task 8's official score, from the counts of labels such as `Cause-Effect(e2,e1)`.

    It is the mean F1 of the gold relations. Each pools its two directions, but a wrong direction is an error.
    """
    pooled = [Counter(label.rpartition("(")[0] for label in counts.elements()) for counts in (correct, predicted, gold)]
    scores = compute_per_relation(*pooled)
    return sum(scores[relation]["f1"] for relation in pooled[-1]) / max(1, len(pooled[-1]))
