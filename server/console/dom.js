// Builds the page's parts. A string always becomes a text node, so stored data is never markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The page's security policy forbids the `style` attribute, but not this.
export function styled(node, property, value) {
  node.style.setProperty(property, value);
  return node;
}

// Gives `parent` these children. It touches only what differs, so that a refresh disturbs neither
// the focus nor a selection.
export function show(parent, children) {
  children.forEach((child, position) => {
    const old = parent.childNodes[position];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) {
      show(old, [...child.childNodes]);
    } else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
