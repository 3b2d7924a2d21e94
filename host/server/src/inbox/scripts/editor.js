// A text area with numbered lines, one of which can be marked as wrong.

import { element, fill } from "./dom.js";

export class Editor {
  #area;
  #numbers = element("div", { class: "numbers", "aria-hidden": "true" });

  /**
   * @param {string} label
   * @param {string} text
   */
  constructor(label, text) {
    this.#area = element("textarea", { "aria-label": label, wrap: "off", spellcheck: "false", autocapitalize: "off" });
    this.#area.value = text;
    this.#area.addEventListener("input", () => this.#number(null));
    this.#area.addEventListener("scroll", () => (this.#numbers.scrollTop = this.#area.scrollTop));
    this.node = element("div", { class: "editor" }, this.#numbers, this.#area);
    this.#number(null);
  }

  get text() {
    return this.#area.value;
  }

  /**
   * Selects a line and scrolls to it.
   * @param {number} line From 1.
   */
  markLine(line) {
    const lines = this.text.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    const lineHeight = parseFloat(getComputedStyle(this.#area).lineHeight);
    this.#area.focus();
    this.#area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    this.#area.scrollTop = line * lineHeight - this.#area.clientHeight / 2;
    this.#number(line);
  }

  /** @param {number | null} marked */
  #number(marked) {
    const numbers = this.text.split("\n").map((_, index) => `${index + 1}\n`);
    if (marked === null) {
      fill(this.#numbers, numbers.join(""));
    } else {
      const mark = element("mark", {}, numbers[marked - 1]);
      fill(this.#numbers, numbers.slice(0, marked - 1).join(""), mark, numbers.slice(marked).join(""));
    }
    this.#numbers.scrollTop = this.#area.scrollTop;
  }
}
