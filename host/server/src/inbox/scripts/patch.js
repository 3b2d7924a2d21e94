// Brings what is on the screen up to date in place, so that focus, selection and scrolling are kept.
/** @import { Child } from "./dom.js" */

import { nodes } from "./dom.js";

/**
 * Makes `parent` hold the like of `children`. An element with a `data-key` is matched by it, any other by its place.
 * Of handlers, only `onclick` is carried over.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  patchChildren(parent, nodes(children));
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const kept = keepKeyed(parent, new Set(wanted.map(keyOf)));
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const key = keyOf(fresh);
    const isNextAlike = next !== null && keyOf(next) === undefined && next.nodeName === fresh.nodeName;
    const old = key === undefined ? isNextAlike && next : kept.get(key);
    if (old) patchNode(old, fresh);
    if (old && old === next) {
      next = old.nextSibling;
    } else {
      parent.insertBefore(old || fresh, next);
    }
  }
  while (next) {
    const spare = next;
    next = spare.nextSibling;
    spare.remove();
  }
}

/**
 * Removes the children whose keys are no longer wanted, and gives the others by key.
 * @param {Node} parent
 * @param {Set<string | undefined>} wantedKeys
 */
function keepKeyed(parent, wantedKeys) {
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const child of [...parent.childNodes]) {
    const key = keyOf(child);
    if (key === undefined) continue;
    if (wantedKeys.has(key)) {
      kept.set(key, child);
    } else {
      child.remove();
    }
  }
  return kept;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patchNode(old, fresh) {
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    patchAttributes(old, fresh);
    old.onclick = fresh.onclick;
    patchChildren(old, [...fresh.childNodes]);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") {
      // The security policy refuses it as an attribute.
      old.style.cssText = value;
    } else {
      old.setAttribute(name, value);
    }
  }
}
