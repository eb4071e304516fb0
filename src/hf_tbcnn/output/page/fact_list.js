// The filtered list of facts. Only the rows in view are in the DOM.

const ROW_HEIGHT = 28;
const STATUS_MARKS = { open: "", accepted: "✓", rejected: "✗" };

const countDocuments = (fact) => new Set(fact.evidence.map(([documentIndex]) => documentIndex)).size;

class FactList {
  indices = [];
  selected = null;
  #evidenceTexts = [];

  constructor(review, onSelect) {
    this.review = review;
    this.onSelect = onSelect;
    byId("facts").addEventListener("scroll", () => this.render());
    new ResizeObserver(() => this.render()).observe(byId("facts"));
  }

  applyFilters() {
    const [query, relation, entity, minScore, status] = ["search", "relation-filter", "entity-filter", "score-filter", "status-filter"]
      .map((id) => byId(id).value.trim());
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const nodes = findNodes(entity.toLowerCase());
    const matches = (fact) =>
      (!relation || fact.relation === relation) &&
      (!entity || nodes.has(fact.head) || nodes.has(fact.tail)) &&
      (!status || fact.status === status) &&
      fact.score >= Number(minScore) &&
      (!words.length || this.#containsWords(fact, words));
    this.indices = [...Array(this.review.factCount).keys()].filter((index) => matches(this.review.getFact(index)));
    this.onSelect(this.indices.includes(this.selected) ? this.selected : (this.indices[0] ?? null));
  }

  #containsWords(fact, words) {
    this.#evidenceTexts[fact.index] ??= fact.evidence.map((span) => sliceText(...span)).join(" ").toLowerCase();
    const title = `${getNodeName(fact.head)} ${relationNames.get(fact.relation)} ${fact.relation} ${getNodeName(fact.tail)}`;
    return words.every((word) => title.toLowerCase().includes(word) || this.#evidenceTexts[fact.index].includes(word));
  }

  /** Return the fact that is `step` rows from the selected one, within the list. */
  getNeighbor(step) {
    const row = this.indices.indexOf(this.selected) + step;
    return this.indices[Math.max(0, Math.min(row, this.indices.length - 1))] ?? null;
  }

  select(index) {
    this.selected = index;
    const [list, row] = [byId("facts"), this.indices.indexOf(index)];
    byId("fact-rows").style.height = `${this.indices.length * ROW_HEIGHT}px`;
    if (row >= 0) {
      list.scrollTop = Math.max((row + 1) * ROW_HEIGHT - list.clientHeight, Math.min(list.scrollTop, row * ROW_HEIGHT));
    }
    const statuses = Object.values(this.review.decisions).map((decision) => decision.status);
    const [accepted, rejected] = ["accepted", "rejected"].map((name) => statuses.filter((status) => status === name).length);
    byId("counts").textContent =
      `${this.indices.length} of ${this.review.factCount} facts · ${accepted} accepted · ${rejected} rejected` +
      (this.review.isStored ? "" : " · not stored: export before closing");
    this.render();
  }

  render() {
    const list = byId("facts");
    const first = Math.floor(list.scrollTop / ROW_HEIGHT);
    const visible = this.indices.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
    setChildren(byId("fact-rows"), visible.map((index, offset) => this.#createRow(this.review.getFact(index), first + offset)));
  }

  #createRow(fact, row) {
    const createCell = (className, text, title = text) => createElement("span", { class: className, title }, text);
    const documentCount = countDocuments(fact);
    return createElement(
      "div",
      {
        class: `fact ${fact.status}`,
        role: "option",
        "aria-selected": fact.index === this.selected,
        style: `top: ${row * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
        onclick: () => this.onSelect(fact.index),
      },
      createCell("status", STATUS_MARKS[fact.status], fact.status),
      createCell("muted", fact.score.toFixed(2), "score"),
      createCell("name", getNodeName(fact.head)),
      createCell("relation", relationNames.get(fact.relation), `${relationNames.get(fact.relation)} (${fact.relation})`),
      createCell("name", getNodeName(fact.tail)),
      createCell("muted", documentCount > 1 ? `×${documentCount}` : "", "supporting documents"),
    );
  }
}

/** Return the nodes that are called `name` or, if there are none, those whose name contains it. */
function findNodes(name) {
  const filterNodes = (test) => [...data.nodes.keys()].filter((node) => test(getNodeName(node).toLowerCase()));
  const equal = name ? filterNodes((candidate) => candidate === name) : [];
  return new Set(equal.length || !name ? equal : filterNodes((candidate) => candidate.includes(name)));
}
