// The small parts that the pages share.
/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";
import { ago, moment } from "./format.js";
import { reportFailure } from "./notices.js";

/** The words that say how something stands, by their colour. Any other is grey. */
const TONES = {
  good: ["allow", "approved", "alive", "published"],
  warning: ["ask", "skipped", "silent"],
  bad: ["deny", "denied", "expired"],
  notable: ["trial", "on trial", "admin"],
};

/** @param {string} word */
export function toneOf(word) {
  const found = Object.entries(TONES).find(([, words]) => words.includes(word));
  return found ? found[0] : "plain";
}

/** @param {string} word */
export function badge(word) {
  return element("span", { class: `badge ${toneOf(word)}` }, word);
}

/**
 * @param {string} title
 * @param {Child[]} beside
 */
export function heading(title, ...beside) {
  return element("div", { class: "heading" }, element("h1", {}, title), ...beside);
}

/** @param {Child[]} children */
export function hint(...children) {
  return element("p", { class: "hint" }, ...children);
}

/**
 * What stands in the place of an empty list.
 * @param {string} title
 * @param {Child[]} advice
 */
export function blank(title, ...advice) {
  return element("div", { class: "blank", "data-key": "blank" }, element("strong", {}, title), hint(...advice));
}

/**
 * A line of small facts, with a dot between each two.
 * @param {Child[]} parts
 */
export function details(...parts) {
  return element("p", { class: "details" }, ...parts.map((part) => part && element("span", {}, part)));
}

/**
 * Names and their values. Those with no value are left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const list = element("dl", { class: "facts" });
  for (const [name, value] of Object.entries(values)) {
    if (value) list.append(element("div", { "data-key": name }, element("dt", {}, name), element("dd", {}, value)));
  }
  return list;
}

/**
 * Large figures, each under its name.
 * @param {Record<string, Child>} values
 */
export function figures(values) {
  const list = facts(values);
  list.className = "figures";
  return list;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return element("label", { class: "field" }, element("span", {}, label), control);
}

/**
 * A list to choose from.
 * @param {string} name
 * @param {[value: string, label: string][]} options
 */
export function choice(name, options) {
  return element("select", { name }, ...options.map(([value, label]) => element("option", { value }, label)));
}

/**
 * How long ago, with the exact time on hovering.
 * @param {Date} time
 */
export function age(time) {
  return element("time", { title: moment(time) }, ago(time));
}

/**
 * A button whose failure is reported, and which does nothing while its work is under way.
 * @param {string} label
 * @param {() => unknown} work
 * @param {"primary" | "danger" | ""} look
 */
export function action(label, work, look = "") {
  /** @param {{ currentTarget: HTMLElement }} event */
  const onclick = ({ currentTarget }) => whileBusy(currentTarget, work);
  return element("button", { type: "button", class: look, "data-key": label, onclick }, label);
}

/**
 * Has a form do some work in place of being sent.
 * @param {HTMLFormElement} form
 * @param {() => unknown} work
 */
export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(form, work);
  });
}

/** @type {WeakSet<HTMLElement>} */
const busy = new WeakSet();

/**
 * @param {HTMLElement} control
 * @param {() => unknown} work
 */
async function whileBusy(control, work) {
  if (busy.has(control)) return;
  busy.add(control);
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    reportFailure(error);
  }
  busy.delete(control);
  control.ariaBusy = null;
}
