// The facts of one entity: incoming edges on the left, outgoing ones on the right.

const EDGE_SPACING = 24;
const NAME_WIDTH = 140;

class GraphPane {
  #center = null;
  #selected = null;

  constructor(review, onSelect) {
    this.review = review;
    this.onSelect = onSelect;
    setChildren(byId("legend"), entityTypes.map((type) => createElement("span", { style: getColorStyle(type) }, type ?? "untyped")));
    new ResizeObserver(() => this.showNode(this.#center)).observe(byId("graph"));
  }

  showFact(fact) {
    this.#selected = fact?.index;
    this.showNode(fact?.head ?? null);
  }

  showNode(center) {
    this.#center = center;
    const { width, height } = byId("graph").getBoundingClientRect();
    const maxRows = Math.max(1, Math.floor(height / EDGE_SPACING) - 1);
    const facts = [...Array(this.review.factCount).keys()]
      .filter((index) => [this.review.getOriginal(index).head, this.review.getOriginal(index).tail].includes(center))
      .map((index) => this.review.getFact(index));
    const sides = [["tail", "head"], ["head", "tail"]].map(([role, neighborRole]) => {
      const chosen = this.#chooseFacts(facts.filter((fact) => fact[role] === center), maxRows);
      return Map.groupBy(chosen, (fact) => fact[neighborRole]);
    });
    const counts = sides.map((neighbors) => [...neighbors.values()].flat().length);
    const middleX = counts[0] && counts[1] ? width / 2 : width * (counts[0] ? 0.8 : 0.2);
    const middleY = height / 2;
    const shapes = sides.flatMap((neighbors, isOutgoing) => {
      const spacing = Math.min(2 * EDGE_SPACING, height / (counts[isOutgoing] + 1));
      const x = isOutgoing ? width - NAME_WIDTH : NAME_WIDTH;
      let nextY = middleY - ((counts[isOutgoing] - 1) / 2) * spacing;
      return [...neighbors].flatMap(([neighbor, group]) => {
        const [firstY, nodeY] = [nextY, nextY + ((group.length - 1) / 2) * spacing];
        nextY += group.length * spacing;
        const edges = group.map((fact, row) => this.#createEdge(fact, [middleX, middleY], firstY + row * spacing, [x, nodeY]));
        return [...edges, this.#createNode(neighbor, x, nodeY, isOutgoing ? 10 : -10, 4)];
      });
    });
    const shownCount = counts[0] + counts[1];
    const note = shownCount < facts.length ? ` (${shownCount} of ${facts.length} facts)` : "";
    byId("graph-title").textContent = center === null ? "" : `around ${truncateText(getNodeName(center), 30)}${note}`;
    setChildren(byId("graph"), center === null ? [] : [...shapes, this.#createNode(center, middleX, middleY, 0, -16)]);
  }

  /** Keep the best facts that fit and the selected one. */
  #chooseFacts(facts, maxRows) {
    return facts
      .toSorted((a, b) => (b.index === this.#selected) - (a.index === this.#selected))
      .slice(0, maxRows)
      .sort((a, b) => a.index - b.index);
  }

  /** Draw an edge from the center, along the labelled row at `y`, to a neighbor. Its arrow points to the right. */
  #createEdge(fact, [middleX, middleY], y, [nodeX, nodeY]) {
    const side = Math.sign(nodeX - middleX);
    const [bendX, endX] = [middleX + side * 50, nodeX - side * 26];
    const arrowX = side > 0 ? endX : bendX;
    const path = `M${middleX} ${middleY} C${bendX - side * 20} ${middleY} ${middleX + side * 20} ${y} ${bendX} ${y} H${endX} L${nodeX} ${nodeY}`;
    const label = truncateText(relationNames.get(fact.relation), Math.max(12, Math.floor(Math.abs(endX - bendX) / 5.6)));
    return createSvgElement(
      "g",
      { class: `edge ${fact.status} ${fact.index === this.#selected ? "selected" : ""}`, onclick: () => this.onSelect(fact.index) },
      createSvgElement("title", {}, relationNames.get(fact.relation)),
      createSvgElement("path", { d: `${path} M${arrowX - 6} ${y - 4} l6 4 l-6 4` }),
      createSvgElement("text", { x: endX - side * 8, y: y - 5, "text-anchor": side > 0 ? "end" : "start" }, label),
    );
  }

  #createNode(node, x, y, textX, textY) {
    const anchor = ["end", "middle", "start"][Math.sign(textX) + 1];
    return createSvgElement(
      "g",
      { class: "node", style: getColorStyle(data.nodes[node].type), transform: `translate(${x} ${y})`, onclick: () => this.showNode(node) },
      createSvgElement("title", {}, getNodeName(node)),
      createSvgElement("circle", { r: textX ? 5 : 9 }),
      createSvgElement("text", { x: textX, y: textY, "text-anchor": anchor, "font-weight": textX ? 400 : 700 }, truncateText(getNodeName(node), 22)),
    );
  }
}
