// A document's text with its mentions, the selected fact's evidence, and that evidence's trees.

const CONTEXT_LENGTH = 8000;
const MAX_SOURCE_BUTTONS = 12;

class EvidencePane {
  documentIndex = 0;
  pickedEntity = null;
  #fact = null;

  /** `onPick` gets the previously picked entity, or null, and the clicked one. */
  constructor(onPick) {
    this.onPick = onPick;
    setChildren(byId("document"), data.documents.map(({ source }, index) => new Option(source.title, index)));
    byId("document").addEventListener("change", (event) => this.#showDocument(Number(event.target.value)));
  }

  showFact(fact) {
    this.#fact = fact;
    const sources = [...new Set(fact?.evidence.map(([documentIndex]) => documentIndex))];
    const createButton = (index, rank) =>
      createElement("button", { title: data.documents[index].source.title, onclick: () => this.#showDocument(index) }, rank + 1);
    const buttons = sources.slice(0, MAX_SOURCE_BUTTONS).map(createButton);
    setChildren(byId("sources"), sources.length > 1 ? [`${sources.length} documents: `, ...buttons] : []);
    byId("bridges").textContent = fact?.bridges.length ? `· Bridge entities: ${fact.bridges.map(getNodeName).join(", ")}` : "";
    if (data.documents.length) this.#showDocument(sources[0] ?? this.documentIndex);
  }

  /** Show the text around `center`, by default the evidence. A long document is shown in parts. */
  #showDocument(documentIndex, center = null) {
    byId("document").value = this.documentIndex = documentIndex;
    this.pickedEntity = null;
    const cited = this.#fact?.evidence.filter(([index]) => index === documentIndex) ?? [];
    const length = getCodePoints(documentIndex).length;
    center ??= cited[0]?.[1] ?? 0;
    const [start, end] = [Math.max(0, center - CONTEXT_LENGTH), Math.min(length, center + 2 * CONTEXT_LENGTH)];
    const createButton = (label, offset) => createElement("button", { onclick: () => this.#showDocument(documentIndex, offset) }, label);
    setChildren(byId("text"), [
      ...(start > 0 ? [createButton("Earlier text", start - CONTEXT_LENGTH)] : []),
      ...this.#createPieces(cited, start, end),
      ...(end < length ? [createButton("Later text", end + CONTEXT_LENGTH)] : []),
    ]);
    byId("text").scrollTop = (byId("text").querySelector(".cited")?.offsetTop ?? 0) - 48;
    const trees = cited.map(([index, offset]) => data.trees[`${index}:${offset}`]).filter(Boolean);
    setChildren(byId("trees"), trees.slice(0, MAX_SOURCE_BUTTONS).map(createTree));
  }

  /** Split the text from `start` to `end` at the boundaries of mentions and cited sentences. */
  #createPieces(cited, start, end) {
    const { entities } = data.documents[this.documentIndex];
    const mentions = entities.flatMap(({ mentions }, entity) =>
      mentions.filter((mention) => start < mention.end && mention.start < end).map((mention) => ({ ...mention, entity })),
    );
    const offsets = [...mentions.flatMap((mention) => [mention.start, mention.end]), ...cited.flatMap((span) => span.slice(1, 3))];
    const cuts = [...new Set([start, end, ...offsets.filter((offset) => start < offset && offset < end)])].sort((a, b) => a - b);
    return cuts.slice(1).map((pieceEnd, position) => {
      const piece = createElement("span", {}, sliceText(this.documentIndex, cuts[position], pieceEnd));
      piece.classList.toggle("cited", cited.some((span) => isInside({ start: cuts[position] }, span)));
      const mention = mentions.findLast((mention) => mention.start < pieceEnd && pieceEnd <= mention.end);
      if (mention) this.#markMention(piece, mention.entity, entities[mention.entity].node);
      return piece;
    });
  }

  #markMention(piece, entity, node) {
    piece.classList.add("mention");
    piece.classList.toggle("argument", node === this.#fact?.head || node === this.#fact?.tail);
    piece.style = getColorStyle(data.nodes[node].type);
    piece.title = `${getNodeName(node)} (${data.nodes[node].type ?? "entity"})`;
    piece.addEventListener("click", () => {
      const previous = this.pickedEntity;
      byId("text").querySelector(".picked")?.classList.remove("picked");
      this.pickedEntity = previous === null ? entity : null;
      piece.classList.toggle("picked", previous === null);
      this.onPick(previous, entity);
    });
  }
}

/** Draw Penn Treebank brackets as nested boxes. */
function createTree(brackets) {
  const stack = [createElement("div", { class: "tree" })];
  for (const [, word, label] of brackets.matchAll(/\([^\s()]+ ([^\s()]+) ?\)|\(([^\s()]+)|\)/g)) {
    if (word) stack.at(-1).append(createElement("div", { class: "word" }, word.replaceAll("-LRB-", "(").replaceAll("-RRB-", ")")));
    else if (label) stack.push(stack.at(-1).appendChild(createElement("div", { class: "phrase", "data-label": label })));
    else stack.pop();
  }
  return stack[0];
}
