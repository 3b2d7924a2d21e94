// The person at the browser.
import assert from "node:assert/strict";

import { PATIENCE_MS, eventually } from "./team.mjs";

export class Person {
  errors = [];

  constructor(team, size, device) {
    Object.assign(this, { team, size, device });
  }

  async arrive(browser) {
    this.context = await browser.newContext({ ...this.device, timezoneId: "Asia/Tokyo" });
    this.context.setDefaultTimeout(PATIENCE_MS);
    this.context.on("weberror", (error) => this.errors.push(error.error()));
    this.context.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) this.errors.push(message.text());
    });
    this.page = await this.context.newPage();
    this.devtools = await this.context.newCDPSession(this.page);
  }

  /** Undoes what the last scenario did to the browser, which costs far less than loading the page again. */
  async startAfresh() {
    for (const tab of this.context.pages().slice(1)) await tab.close();
    if (!this.page.url().startsWith(`${this.team.pageUrl}/`)) await this.page.goto(this.team.pageUrl);
    await this.#changeToken(null, "");
    await this.page.unrouteAll({ behavior: "ignoreErrors" });
    await this.page.setViewportSize(this.device.viewport);
    await this.page.mouse.move(0, 0);
    this.page.removeAllListeners("request");
    this.errors = [];
  }

  /** Opens a link, signed in. */
  open(link, who = "ann") {
    return this.#changeToken(this.team.tokens[who], link);
  }

  /** As another tab would, by signing in or out. */
  #changeToken(token, link) {
    const change = ([token, link]) => {
      history.replaceState(null, "", `/${link}`);
      localStorage.clear();
      if (token) localStorage.setItem("token", token);
      dispatchEvent(new StorageEvent("storage", { key: "token" }));
    };
    return this.page.evaluate(change, [token, link]);
  }

  async signIn(who, page = this.page) {
    await page.getByLabel("Token").fill(this.team.tokens[who]);
    await page.getByRole("button", { name: "Sign in" }).click();
  }

  async goTo(name, page = this.page) {
    await page.getByRole("navigation").getByRole("link", { name }).click();
    await page.getByRole("heading", { name, level: 1 }).waitFor();
  }

  card(id, page = this.page) {
    return page.locator(`[data-request="${id}"]`);
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  /** Waits until a card takes an answer. */
  async ready(id) {
    // The page learns of a movement when it next draws.
    await this.card(id).waitFor();
    await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    await this.card(id).locator('[value="deny"][aria-disabled="false"]').waitFor();
  }

  async clickOn(id, name) {
    await this.ready(id);
    await this.button(name, this.card(id)).click();
  }

  async confirm(verb) {
    await this.button(verb, this.page.getByRole("dialog")).click();
  }

  async middleOf(locator) {
    const { x, y, width, height } = await locator.boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
  }

  scrollToEnd() {
    return this.page.evaluate(() => scrollTo(0, document.documentElement.scrollHeight));
  }

  /** The time of an input is given, so that a slow machine does not make a quick hand look like a slow one. */
  async clickAt(point, { at = Date.now() } = {}) {
    const click = { ...point, button: "left", clickCount: 1, timestamp: at / 1000 };
    await this.devtools.send("Input.dispatchMouseEvent", { type: "mousePressed", ...click });
    await this.devtools.send("Input.dispatchMouseEvent", { type: "mouseReleased", ...click });
  }

  async doubleClickAt({ x, y }) {
    if (this.size !== "phone") return this.page.mouse.dblclick(x, y, { delay: 40 });
    await this.page.touchscreen.tap(x, y);
    await this.page.touchscreen.tap(x, y);
  }

  async pressKey(key, { at = Date.now(), isHeld = false } = {}) {
    const press = { key, text: key, autoRepeat: isHeld, timestamp: at / 1000 };
    await this.devtools.send("Input.dispatchKeyEvent", { type: "keyDown", ...press });
  }

  /** Gives a list, which grows, of the ids that the page sends an answer for. */
  watchAnswers() {
    const ids = [];
    this.page.on("request", (request) => {
      const [, id] = /approvals\/(\w+)\/answer$/.exec(request.url()) ?? [];
      if (id) ids.push(id);
    });
    return ids;
  }

  /** Waits for the page's next look at the server. Whatever an earlier input has sent is known by then. */
  nextPoll() {
    return this.page.waitForResponse(/v1\/approvals$/);
  }

  /** Keeps the page from hearing of changes to the list, as if they had come just now. */
  async freezeList() {
    let isStopped = false;
    await this.page.route(/v1\/approvals$/, (route) => {
      isStopped = true;
      return route.fulfill({ status: 304 });
    });
    await eventually(() => isStopped);
  }

  /** Whether it is all on the screen, with nothing over it. */
  async sees(locator) {
    await locator.waitFor();
    return locator.evaluate((node) => {
      const { top, bottom, left, right } = node.getBoundingClientRect();
      const uppermost = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return top >= 0 && bottom <= innerHeight && node.contains(uppermost);
    });
  }

  hasFocusOn(locator) {
    return locator.evaluate((node) => node === document.activeElement);
  }

  /** Checks that the page fits the screen's width, and takes its picture if pictures are wanted. */
  async look(name) {
    const width = await this.page.evaluate(() => document.documentElement.scrollWidth);
    assert.ok(width <= this.page.viewportSize().width, `${name} is ${width} pixels wide`);
    if (!process.env.SCREENSHOTS) return;
    for (const colorScheme of ["dark", "light"]) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${this.size}-${colorScheme}.png` });
    }
  }

  async checkAllIsWell() {
    assert.deepEqual(this.errors, []);
    assert.equal(await this.page.locator("img").count(), 0);
  }
}
