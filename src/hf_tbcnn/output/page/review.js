// The extracted data, and the reviewer's decisions on it.

const data = JSON.parse(byId("data").textContent);
const relationNames = new Map(Object.entries(data.relations));
const STORAGE_KEY = `hf-tbcnn:${byId("data").dataset.hash}`;
const COLORS = ["#d1495b", "#2e6fba", "#2a9d63", "#c98a00", "#8e5bb5", "#00939c", "#a0522d", "#6b7280"];
const entityTypes = [...new Set(data.nodes.map((node) => node.type))].sort();

const getColorStyle = (type) => `--color: ${COLORS[entityTypes.indexOf(type) % COLORS.length]}`;
const getNodeName = (node) => data.nodes[node].name;

const codePointCache = new Map();

/** Return a document's text in a form whose `slice` and `length` count code points, as the offsets do. */
function getCodePoints(documentIndex) {
  if (!codePointCache.has(documentIndex)) {
    const { text } = data.documents[documentIndex].source;
    codePointCache.set(documentIndex, /[\ud800-\udfff]/.test(text) ? Array.from(text) : text);
  }
  return codePointCache.get(documentIndex);
}

function sliceText(documentIndex, start, end) {
  const slice = getCodePoints(documentIndex).slice(start, end);
  return typeof slice === "string" ? slice : slice.join("");
}

const isInside = (mention, [, start, end]) => start <= mention.start && mention.start < end;

/**
 * Facts are identified by index. Those from `data.facts.length` on were added by the reviewer.
 * A decision has a `status`, and an accepted one may have another `relation` or be `isSwapped`.
 */
class Review {
  decisions = {};
  addedFacts = [];
  isStored = true;

  constructor() {
    this.load();
  }

  get factCount() {
    return data.facts.length + this.addedFacts.length;
  }

  getOriginal(index) {
    return data.facts[index] ?? this.addedFacts[index - data.facts.length];
  }

  /** Return a fact as the reviewer has edited it. */
  getFact(index) {
    const fact = this.getOriginal(index);
    const { status = "open", relation = fact.relation, isSwapped = false } = this.decisions[index] ?? {};
    const [head, tail] = isSwapped ? [fact.tail, fact.head] : [fact.head, fact.tail];
    return { ...fact, index, status, relation, isSwapped, head, tail };
  }

  /** Merge `changes` into a fact's decision, or remove the decision if `changes` is null. */
  decide(index, changes) {
    if (changes) this.decisions[index] = { ...this.decisions[index], ...changes };
    else delete this.decisions[index];
    this.save();
  }

  /** Accept a fact between two entities of a document. Its evidence is the sentences of their closest mentions. */
  addFact(documentIndex, headEntity, relation, tailEntity) {
    const { entities, sentences } = data.documents[documentIndex];
    const [head, tail] = [entities[headEntity], entities[tailEntity]];
    const getDistance = ([first, second]) => Math.abs(first.start - second.start);
    const closest = head.mentions
      .flatMap((first) => tail.mentions.map((second) => [first, second]))
      .reduce((best, pair) => (getDistance(pair) < getDistance(best) ? pair : best));
    const evidence = sentences
      .filter((span) => closest.some((mention) => isInside(mention, [documentIndex, ...span])))
      .map((span) => [documentIndex, ...span, 1]);
    this.addedFacts.push({ head: head.node, tail: tail.node, relation, score: 1, bridges: [], evidence });
    this.decide(this.factCount - 1, { status: "accepted" });
  }

  load() {
    try {
      Object.assign(this, JSON.parse(localStorage.getItem(STORAGE_KEY)));
    } catch {
      this.isStored = false;
    }
  }

  save() {
    try {
      localStorage.setItem(STORAGE_KEY, JSON.stringify({ decisions: this.decisions, addedFacts: this.addedFacts }));
    } catch {
      this.isStored = false;
    }
  }
}
