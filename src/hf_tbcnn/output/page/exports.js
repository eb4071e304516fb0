// The two files that a review gives.

function downloadJsonLines(name, records) {
  const lines = records.map((record) => `${JSON.stringify(record)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  createElement("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** Return the accepted facts in the form of `extract --format jsonl`. */
function listAcceptedFacts(review) {
  const accepted = Object.keys(review.decisions).map((index) => review.getFact(Number(index))).filter((fact) => fact.status === "accepted");
  return accepted.map((fact) => {
    const getTitle = (documentIndex) => data.documents[documentIndex].source.title;
    const describeNode = (node) => ({
      ...data.nodes[node],
      text: getNodeName(node),
      mentions: fact.evidence.flatMap((span) =>
        data.documents[span[0]].entities
          .flatMap((entity) => (entity.node === node ? entity.mentions : []))
          .filter((mention) => isInside(mention, span))
          .map((mention) => ({ document: getTitle(span[0]), ...mention })),
      ),
    });
    return {
      head: describeNode(fact.head),
      tail: describeNode(fact.tail),
      relation: fact.relation,
      label: relationNames.get(fact.relation),
      score: fact.score,
      evidence: fact.evidence.map(([index, start, end, weight]) => ({ document: getTitle(index), text: sliceText(index, start, end), start, end, weight })),
      bridges: fact.bridges.map(describeNode),
      document_count: countDocuments(fact),
    };
  });
}

/** Return a fact as relations between document entities: those of its nodes that its evidence mentions. */
function locateFact(fact) {
  return [...Map.groupBy(fact.evidence, ([documentIndex]) => documentIndex)].flatMap(([documentIndex, spans]) => {
    const { entities } = data.documents[documentIndex];
    const [heads, tails] = [fact.head, fact.tail].map((node) =>
      [...entities.keys()].filter(
        (index) => entities[index].node === node && entities[index].mentions.some((mention) => spans.some((span) => isInside(mention, span))),
      ),
    );
    return heads.flatMap((head) => tails.map((tail) => ({ documentIndex, head, tail, relation: fact.relation })));
  });
}

/**
 * Return a training document for each document with a decision. It lists only the judged pairs and relations.
 * Among those, a fact that was not reviewed stays as the model gave it.
 */
function listCorrections(review) {
  const facts = [...Array(review.factCount).keys()].map((index) => review.getFact(index));
  const isExtracted = (fact) => fact.index < data.facts.length;
  const accepted = facts.filter((fact) => fact.status === "accepted");
  const originals = facts.filter((fact) => fact.status !== "open" && isExtracted(fact)).map((fact) => data.facts[fact.index]);
  const groupByDocument = (list) => Map.groupBy(list.flatMap(locateFact), (located) => located.documentIndex);
  const positives = groupByDocument([...accepted, ...facts.filter((fact) => fact.status === "open" && isExtracted(fact))]);
  const listDistinct = (values) => [...new Set(values.map((value) => JSON.stringify(value)))].map((text) => JSON.parse(text));
  return [...groupByDocument([...accepted, ...originals])].map(([documentIndex, judged]) => {
    const { source, entities } = data.documents[documentIndex];
    const isJudged = (fact) =>
      judged.some((other) => other.relation === fact.relation) && judged.some((other) => other.head === fact.head && other.tail === fact.tail);
    return {
      ...source,
      entities: entities.map(({ type, mentions }) => ({ type, mentions })),
      pairs: listDistinct(judged.map(({ head, tail }) => [head, tail])),
      facts: listDistinct((positives.get(documentIndex) ?? []).filter(isJudged).map(({ head, tail, relation }) => ({ head, tail, relation }))),
      labelled_relations: listDistinct(judged.map(({ relation }) => relation)),
    };
  });
}
