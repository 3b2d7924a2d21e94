// The call that a request asks for. A long one starts folded, so that it does not bury the requests below it.

import { element, fill } from "./dom.js";
import { count } from "./format.js";
import { listing, splitLines } from "./listing.js";

const LONG = { lines: 30, characters: 3_000 };
const FOLDED = { lines: 12, characters: 1_000 };

export class Preview {
  node = element("div", { class: "preview" });
  isFolded = false;
  #text;
  #onUnfold;

  /**
   * @param {string} text
   * @param {{ mayFold: boolean, onUnfold: () => void }} options
   */
  constructor(text, { mayFold, onUnfold }) {
    this.#text = text;
    this.#onUnfold = onUnfold;
    const lines = splitLines(text);
    this.isFolded = mayFold && (lines.length > LONG.lines || text.length > LONG.characters);
    if (!this.isFolded) {
      fill(this.node, listing(text));
      return;
    }
    const hasLongLines = lines.slice(0, FOLDED.lines).join("\n").length > FOLDED.characters;
    const start = hasLongLines ? listing(`${text.slice(0, FOLDED.characters)}…`) : listing(text, FOLDED.lines);
    const size = hasLongLines ? count(text.length, "character") : count(lines.length, "line");
    const unfold = element("button", { class: "unfold", onclick: () => this.unfold() }, `Show all ${size} to approve`);
    fill(this.node, start, unfold);
  }

  unfold() {
    this.isFolded = false;
    fill(this.node, listing(this.#text));
    this.#onUnfold();
  }
}
