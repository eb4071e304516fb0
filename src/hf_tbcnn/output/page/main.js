// Wiring of the panes, the filters, the editor and the keyboard.

const MAX_SUGGESTED_ENTITIES = 1000;

const review = new Review();
const factList = new FactList(review, selectFact);
const graphPane = new GraphPane(review, selectFact);
const evidencePane = new EvidencePane((previous, entity) => {
  graphPane.showNode(data.documents[evidencePane.documentIndex].entities[entity].node);
  if (previous !== null && previous !== entity) openNewFactEditor(previous, entity);
});
let saveEditor = null;

function selectFact(index) {
  const fact = index === null ? null : review.getFact(index);
  factList.select(index);
  evidencePane.showFact(fact);
  graphPane.showFact(fact);
}

/** Change the selected fact's decision, and move down by `step` rows. */
function decideSelected(changes, step = 0) {
  if (factList.selected === null) return;
  review.decide(factList.selected, changes);
  selectFact(step ? factList.getNeighbor(step) : factList.selected);
}

function openEditor(entityOptions, [head, relation, tail], focusedId, onSave) {
  for (const [id, value] of [["editor-head", head], ["editor-tail", tail]]) {
    setChildren(byId(id), entityOptions.map(([name, index]) => new Option(name, index, false, index === value)));
  }
  byId("editor-relation").value = relation ?? byId("editor-relation").value;
  saveEditor = onSave;
  byId("editor").showModal();
  byId(focusedId).focus();
}

function openRelationEditor() {
  if (factList.selected === null) return;
  const { head, relation, tail } = review.getFact(factList.selected);
  byId("editor-head").disabled = byId("editor-tail").disabled = true;
  openEditor([head, tail].map((node) => [getNodeName(node), node]), [head, relation, tail], "editor-relation", (_, chosen) =>
    decideSelected({ status: "accepted", relation: chosen }),
  );
}

function openNewFactEditor(head = null, tail = null) {
  const { documentIndex } = evidencePane;
  const options = data.documents[documentIndex]?.entities.map(({ node }, index) => [getNodeName(node), index]) ?? [];
  if (options.length < 2) return;
  byId("editor-head").disabled = byId("editor-tail").disabled = false;
  openEditor(options, [head ?? 0, null, tail ?? 1], head === null ? "editor-head" : "editor-relation", (...fact) => {
    review.addFact(documentIndex, ...fact);
    factList.indices.push(review.factCount - 1);
    selectFact(review.factCount - 1);
  });
}

const KEY_ACTIONS = {
  j: () => selectFact(factList.getNeighbor(1)),
  k: () => selectFact(factList.getNeighbor(-1)),
  arrowdown: () => KEY_ACTIONS.j(),
  arrowup: () => KEY_ACTIONS.k(),
  a: () => decideSelected({ status: "accepted" }, 1),
  r: () => decideSelected({ status: "rejected" }, 1),
  s: () => decideSelected({ status: "accepted", isSwapped: !review.decisions[factList.selected]?.isSwapped }),
  u: () => decideSelected(null),
  c: openRelationEditor,
  n: () => openNewFactEditor(),
  "/": () => byId("search").focus(),
};

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("input, select");
  if (byId("editor").open) {
    if (event.key !== "Enter" || !isTyping) return;
    byId("editor").querySelector("form").requestSubmit(byId("editor").querySelector("button"));
  } else if (isTyping) {
    if (!["Enter", "Escape"].includes(event.key)) return;
    byId("facts").focus();
  } else if (Object.hasOwn(KEY_ACTIONS, event.key.toLowerCase())) KEY_ACTIONS[event.key.toLowerCase()]();
  else return;
  event.preventDefault();
}

function handleEditorSubmit(event) {
  const [head, relation, tail] = ["head", "relation", "tail"].map((name) => byId(`editor-${name}`).value);
  if (event.submitter.value !== "save") return;
  if (head === tail) event.preventDefault();
  else saveEditor(Number(head), relation, Number(tail));
}

function fillOptions() {
  const relations = [...relationNames].sort(([, a], [, b]) => a.localeCompare(b));
  const byRelation = Map.groupBy(data.facts, (fact) => fact.relation);
  setChildren(byId("editor-relation"), relations.map(([id, name]) => new Option(name, id)));
  for (const [id, name] of relations.filter(([id]) => byRelation.has(id))) {
    byId("relation-filter").append(new Option(`${name} (${byRelation.get(id).length})`, id));
  }
  const byName = Map.groupBy(data.facts.flatMap((fact) => [fact.head, fact.tail]), getNodeName);
  const names = [...byName.keys()].sort((a, b) => byName.get(b).length - byName.get(a).length);
  setChildren(byId("entity-names"), names.slice(0, MAX_SUGGESTED_ENTITIES).map((name) => new Option(name)));
}

document.addEventListener("keydown", handleKey);
document.querySelector("header").addEventListener("input", () => factList.applyFilters());
for (const select of document.querySelectorAll("header select")) select.addEventListener("change", () => byId("facts").focus());
for (const button of document.querySelectorAll("[data-key]")) button.addEventListener("click", KEY_ACTIONS[button.dataset.key]);
byId("editor").addEventListener("submit", handleEditorSubmit);
byId("export-accepted").addEventListener("click", () => downloadJsonLines("accepted.jsonl", listAcceptedFacts(review)));
byId("export-corrections").addEventListener("click", () => downloadJsonLines("corrections.jsonl", listCorrections(review)));
// Another tab with the same page has saved a decision.
addEventListener("storage", () => {
  review.load();
  factList.applyFilters();
});
fillOptions();
factList.applyFilters();
