// A long list, the latest first, that is read a page at a time and kept up to date. A row never changes its place.

import { element } from "./dom.js";
import { patch } from "./patch.js";
import { action } from "./widgets.js";

export const PAGE_SIZE = 50;

/**
 * @template Item
 * @typedef {object} Source
 * @property {(last: Item | undefined) => Promise<Item[]>} page The first page, or the one after an item.
 * @property {(item: Item) => string | number} key
 * @property {(item: Item) => number} recency What the server orders by.
 * @property {(items: Item[]) => HTMLElement[]} rows Each has a `data-key`.
 * @property {HTMLElement} empty
 */

/** @template Item */
export class Feed {
  /** @type {Item[]} */
  items = [];
  #source;
  #list = element("div", { class: "rows" });
  #older = action("Show older", () => this.#readOlder());
  node = element("div", { class: "feed" }, this.#list, this.#older);
  /**
   * The last item of the last page, as it was then.
   * @type {Item | undefined}
   */
  #cursor;

  /** @param {Source<Item>} source */
  constructor(source) {
    this.#source = source;
    this.#older.hidden = true;
  }

  /** Reads from the top, for as many pages as it takes to reach what is known. */
  async refresh() {
    const { recency } = this.#source;
    const known = this.items.reduce((latest, item) => Math.max(latest, recency(item)), -Infinity);
    let page = await this.#source.page(undefined);
    const fresh = [...page];
    if (this.items.length === 0) {
      this.#noteEnd(page);
    } else {
      while (page.length === PAGE_SIZE && page.every((item) => recency(item) >= known)) {
        page = await this.#source.page(page.at(-1));
        fresh.push(...page);
      }
    }
    const added = this.#absorb(fresh);
    this.items = [...added, ...this.items];
    this.#show();
  }

  async #readOlder() {
    const page = await this.#source.page(this.#cursor);
    const added = this.#absorb(page);
    this.items = [...this.items, ...added];
    this.#noteEnd(page);
    this.#show();
  }

  /** @param {Item[]} page */
  #noteEnd(page) {
    this.#cursor = page.at(-1);
    this.#older.hidden = page.length < PAGE_SIZE;
  }

  /**
   * Updates the items that are known, and gives the others.
   * @param {Item[]} fresh
   */
  #absorb(fresh) {
    const { key } = this.#source;
    const byKey = new Map(fresh.map((item) => [key(item), item]));
    this.items = this.items.map((item) => byKey.get(key(item)) ?? item);
    for (const item of this.items) byKey.delete(key(item));
    return [...byKey.values()];
  }

  #show() {
    const { rows, empty } = this.#source;
    patch(this.#list, ...rows(this.items), this.items.length === 0 && empty.cloneNode(true));
  }
}
