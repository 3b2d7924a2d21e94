// Makes a draft of a module from its file.
/** @import { Version, View } from "./types.js" */

import { isRefusal, send } from "./api.js";
import { element, fill } from "./dom.js";
import { address, queryString } from "./links.js";
import { explain } from "./notices.js";
import { field, heading, hint, onSubmit } from "./widgets.js";

/** @param {View} view */
export function uploadPage({ root, signal }) {
  const wasm = element("input", { type: "file", accept: ".wasm", required: true });
  const signature = element("input", { type: "file", accept: ".sig" });
  const name = element("input", { required: true, autocapitalize: "off" });
  const note = element("input", { maxlength: 200 });
  const problem = element("p", { class: "callout bad problem", role: "alert" });
  const form = element(
    "form",
    { class: "card stack" },
    field("The component (.wasm)", wasm),
    field("Its signature (.sig), if it has one", signature),
    field("Name", name),
    field("What it changes, and why", note),
    problem,
    element("div", { class: "buttons" }, element("button", { class: "primary" }, "Check and save")),
  );

  wasm.addEventListener("change", () => (name.value ||= wasm.files?.[0]?.name.replace(/\.wasm$/, "") ?? ""));
  onSubmit(form, async () => {
    fill(problem);
    try {
      const path = `versions${queryString({ module: name.value.trim(), note: note.value })}`;
      const headers = await headersFor(signature.files?.[0]);
      const response = await send("POST", path, { body: wasm.files?.[0], headers });
      /** @type {Version} */
      const saved = await response.json();
      if (!signal.aborted) location.hash = address("version", saved.version);
    } catch (error) {
      if (!isRefusal(error, 400, 413)) throw error;
      fill(problem, element("strong", {}, "Not saved. "), explain(error));
    }
  });
  const about = hint("It becomes a draft, which binds nobody. Give a module's present name to make its next version.");
  fill(root, heading("New module"), about, form);
}

/** @param {File | undefined} signature */
async function headersFor(signature) {
  /** @type {Record<string, string>} */
  const headers = { "content-type": "application/wasm" };
  if (signature) headers["x-callgate-signature"] = (await signature.text()).replace(/[\r\n]+/g, " ").trim();
  return headers;
}
