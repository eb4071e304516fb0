// DOM helpers. Text only ever enters the page as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const createElement = (tag, attributes = {}, ...children) =>
  fillElement(document.createElement(tag), attributes, children);

const createSvgElement = (tag, attributes = {}, ...children) =>
  fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace the children of `parent`. Spreading a long array into one call would overflow the stack. */
function setChildren(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

const truncateText = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
