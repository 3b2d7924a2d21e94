// Makes elements. Text only ever becomes a text node, so nothing that an agent writes is markup.

/** @typedef {Node | string | number | false | null | undefined} Child Those that stand for nothing are left out. */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: never) => unknown)>} Attributes */

const HIDING = /[^\P{C}\n\t]|[\u2028\u2029\p{Default_Ignorable_Code_Point}]/gu;
const READ_BY_PEOPLE = new Set(["aria-label", "title"]);

/**
 * Spells out the characters that could hide or reorder text.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(HIDING, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** @param {Child[]} children */
export function nodes(children) {
  const present = children.filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : new Text(visible(String(child)))));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes A function is a handler, such as `onclick`.
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Object.assign(made, { [name]: value });
    } else if (value === true) {
      made.setAttribute(name, "");
    } else if (value !== false && value !== undefined) {
      made.setAttribute(name, READ_BY_PEOPLE.has(name) ? visible(String(value)) : String(value));
    }
  }
  made.append(...nodes(children));
  return made;
}

/**
 * Replaces what an element holds.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/**
 * An element of inbox.html.
 * @param {string} id
 */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}
