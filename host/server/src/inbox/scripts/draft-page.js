// Writes a draft of the policy. The server checks it, and a draft binds nobody until it is tried or published.
/** @import { ComparedVersion, Version, View } from "./types.js" */

import { get, isRefusal, send } from "./api.js";
import { element, fill } from "./dom.js";
import { Editor } from "./editor.js";
import { address, queryString } from "./links.js";
import { reportFailure } from "./notices.js";
import { field, heading, hint, onSubmit } from "./widgets.js";

const FIRST_POLICY = "version = 1\n";

/** @param {View} view */
export function draftPage({ root, argument, signal }) {
  fill(root, heading("New draft"), hint("A draft binds nobody. You can replay it and try it before you publish it."));
  startingPoint(argument).then((start) => root.append(draftForm(start, signal)), reportFailure);
}

/**
 * The version that the link names, or else the published one.
 * @param {string} argument
 */
async function startingPoint(argument) {
  /** @type {Version[]} */
  const published = argument ? [] : await get("versions?policy=true&published=true");
  const number = argument || published[0]?.version;
  if (!number) return { number: 0, text: FIRST_POLICY };
  /** @type {ComparedVersion} */
  const version = await get(`versions/${encodeURIComponent(number)}`);
  return { number: version.version, text: version.text ?? FIRST_POLICY };
}

/**
 * @param {{ number: number, text: string }} start
 * @param {AbortSignal} signal
 */
function draftForm(start, signal) {
  // What is written outlasts a look at another page, and a reload.
  const storageKey = `draft from ${start.number}`;
  const editor = new Editor("The policy, in TOML", sessionStorage.getItem(storageKey) ?? start.text);
  const note = element("input", { maxlength: 200 });
  const problem = element("p", { class: "callout bad problem", role: "alert" });
  const discard = element("a", { class: "button", href: "#policy", onclick: forget }, "Discard");
  const form = element(
    "form",
    { class: "stack" },
    editor.node,
    problem,
    field("What it changes, and why", note),
    element("div", { class: "buttons" }, element("button", { class: "primary" }, "Check and save"), discard),
  );

  function forget() {
    sessionStorage.removeItem(storageKey);
  }

  editor.node.addEventListener("input", () => sessionStorage.setItem(storageKey, editor.text));
  onSubmit(form, async () => {
    try {
      const options = { body: editor.text, headers: { "content-type": "application/toml" } };
      const response = await send("POST", `versions${queryString({ note: note.value })}`, options);
      /** @type {Version} */
      const saved = await response.json();
      forget();
      if (!signal.aborted) location.hash = address("version", saved.version);
    } catch (error) {
      if (!isRefusal(error, 400)) throw error;
      const verdict = error.line ? `Not saved: see line ${error.line}. ` : "Not saved. ";
      fill(problem, element("strong", {}, verdict), error.message);
      if (error.line) editor.markLine(error.line);
      problem.scrollIntoView({ block: "nearest" });
    }
  });
  return form;
}
