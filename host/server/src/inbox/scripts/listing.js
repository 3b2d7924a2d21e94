// Shows a command, a file or a diff, line by line. Every character is shown, whatever its line is taken for.

import { element } from "./dom.js";
import { count } from "./format.js";

/** @typedef {{ text: string, kind: string, before?: number, after?: number }} Line */

const DIFF = /^(--- .*\n\+\+\+ |\*\*\* Begin Patch|@@ -\d)/m;
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

/** @param {string} text */
export function splitLines(text) {
  return text.replace(/\n+$/, "").split("\n");
}

/**
 * A call's preview, which may be a diff.
 * @param {string} text
 * @param {number} mostLines
 */
export function listing(text, mostLines = Infinity) {
  if (DIFF.test(text)) return diffListing(text, mostLines);
  const lines = splitLines(text).slice(0, mostLines);
  return frame("", lines.map((text) => ({ text, kind: "" })));
}

/**
 * A file, with its lines numbered.
 * @param {string} text
 */
export function fileListing(text) {
  return frame("numbered", splitLines(text).map((text, index) => ({ text, kind: "", after: index + 1 })));
}

/**
 * @param {string} text
 * @param {number} mostLines
 */
export function diffListing(text, mostLines = Infinity) {
  const lines = readDiff(splitLines(text));
  const hasNumbers = lines.some((line) => line.before ?? line.after);
  const shown = frame(hasNumbers ? "numbered diff" : "diff", lines.slice(0, mostLines));
  const added = lines.filter((line) => line.kind === "added").length;
  const removed = lines.filter((line) => line.kind === "removed").length;
  shown.prepend(element("figcaption", {}, `${count(added, "line")} added, ${removed.toLocaleString("en")} removed`));
  return shown;
}

/**
 * @param {string[]} texts
 * @returns {Line[]}
 */
function readDiff(texts) {
  /** @type {{ before: number, after: number } | null} */
  let next = null;
  let hasBegun = false;
  return texts.map((text) => {
    if (text.startsWith("@@")) {
      const [, before, after] = HUNK.exec(text) ?? [];
      next = before ? { before: Number(before), after: Number(after) } : null;
      hasBegun = true;
      return { text, kind: "hunk" };
    }
    if (text.startsWith("*** ")) {
      hasBegun = true;
      return { text, kind: "file" };
    }
    // Further down, such a line is a change to one that starts with "--" or "++".
    if (!hasBegun && /^(---|\+\+\+) /.test(text)) return { text, kind: "file" };
    if (text.startsWith("+")) return { text, kind: "added", after: next ? next.after++ : undefined };
    if (text.startsWith("-")) return { text, kind: "removed", before: next ? next.before++ : undefined };
    const isContext = text.startsWith(" ") || text === "";
    return next && isContext ? { text, kind: "", before: next.before++, after: next.after++ } : { text, kind: "" };
  });
}

/**
 * @param {string} look
 * @param {Line[]} lines
 */
function frame(look, lines) {
  const block = element("pre");
  for (const { text, kind, before, after } of lines) {
    // The style sheet draws the numbers, so that they are not copied with the text.
    const numbers = { "data-before": before, "data-after": after };
    block.append(element("span", { class: `line ${kind}`, ...numbers }, element("span", {}, text)));
  }
  return element("figure", { class: `listing ${look}` }, block);
}
