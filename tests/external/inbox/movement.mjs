// No movement of the list puts another request under a click or a key.
import assert from "node:assert/strict";

import { eventually } from "./team.mjs";

/** Opens the inbox with ten requests, scrolled to its end. */
async function atEndOfTen(team, person) {
  const ids = await team.askMany(10);
  await person.open("#inbox");
  await person.ready(ids[9]);
  await person.scrollToEnd();
  return ids;
}

/** A request that lasts just long enough for the page to list it. */
async function arrivalThatExpires(team, person) {
  for (let seconds = 3; ; seconds *= 2) {
    const id = await team.askBriefly(seconds);
    await person.nextPoll();
    await person.nextPoll();
    if (await person.card(id).count()) return id;
  }
}

export default {
  async "a double click on the last Approve approves one"({ team, person }) {
    const ids = await atEndOfTen(team, person);
    const answered = person.watchAnswers();
    const point = await person.middleOf(person.button("Approve", person.card(ids[9])));
    await person.doubleClickAt(point);
    await person.card(ids[9]).getByText("Approved by ann.").waitFor();
    // Nor does a slow second click, after the list has been read again.
    await person.nextPoll();
    await person.clickAt(point);
    await person.nextPoll();
    assert.deepEqual(answered, [ids[9]]);
    assert.deepEqual(await team.statuses(ids), [...Array(9).fill("pending"), "approved"]);
  },

  async "nothing that others do moves a request"({ team, person, page }) {
    const [above, aimedAt, below] = await team.askMany(3);
    await person.open("#inbox");
    await person.ready(below);
    await person.scrollToEnd();
    const approve = person.button("Approve", person.card(aimedAt));
    const point = await person.middleOf(approve);
    await page.mouse.move(point.x, point.y);

    const arrival = await team.ask();
    const brief = await arrivalThatExpires(team, person);
    await team.answer(above, "approve");
    await team.call("bob", "POST", `approvals/${below}/revoke`);
    await person.card(above).getByText("Approved by bob.").waitFor();
    await person.card(below).getByText("Revoked by bob.").waitFor();
    await person.card(arrival).getByText("runner stopped").waitFor();
    await person.card(brief).getByText("It expired with no answer.").waitFor();
    await page.route(/\/v1\//, (route) => route.abort());
    assert.ok(await person.sees(page.getByText("The server does not answer. Trying again…")));
    assert.deepEqual(await person.middleOf(approve), point);
    await person.look("outage");

    await page.unroute(/\/v1\//);
    await page.getByText("The server does not answer.").waitFor({ state: "detached" });
    await person.ready(aimedAt);
    assert.deepEqual(await person.middleOf(approve), point);
    await person.clickAt(point);
    await person.card(aimedAt).getByText("Approved by ann.").waitFor();
  },

  async "a request that has just moved takes no click"({ team, person, page }) {
    const ids = await atEndOfTen(team, person);
    const answered = person.watchAnswers();
    const approve = person.button("Approve", person.card(ids[8]));
    async function clickAsItMoves(move) {
      await person.ready(ids[8]);
      const at = Date.now();
      await move();
      await approve.scrollIntoViewIfNeeded();
      await person.clickAt(await person.middleOf(approve), { at });
    }

    // The page gets shorter and the browser scrolls back, though no card has another place on the page.
    await team.answer(ids[9], "deny");
    await person.card(ids[9]).getByText("Denied by bob.").waitFor();
    await clickAsItMoves(() => person.button("Clear settled").dispatchEvent("click"));
    assert.equal(await person.card(ids[9]).count(), 0);
    // A card above it grows.
    await clickAsItMoves(() => person.card(ids[7]).evaluate((card) => (card.style.paddingBottom = "9rem")));
    await clickAsItMoves(() => page.setViewportSize({ width: page.viewportSize().width - 20, height: 700 }));
    await person.nextPoll();
    assert.deepEqual(answered, []);

    await person.clickOn(ids[8], "Approve");
    await person.card(ids[8]).getByText("Approved by ann.").waitFor();
  },

  async "settled requests leave by themselves, and an arrival takes no click"({ team, person, page }) {
    const first = await team.ask();
    await person.open("#inbox");
    await person.ready(first);
    await team.answer(first, "skip");
    await person.card(first).getByText("Skipped by bob.").waitFor();
    await page.getByText("Nothing is waiting.").waitFor();
    await person.look("empty");

    const answered = person.watchAnswers();
    const at = Date.now();
    const approve = person.button("Approve", person.card(await team.ask()));
    await person.clickAt(await person.middleOf(approve), { at });
    await person.nextPoll();
    assert.deepEqual(answered, []);
  },

  async "a key moves on to the next request, which a doubled or held key leaves alone"({ team, person }) {
    const ids = await team.askMany(4);
    await person.open("#inbox");
    await person.ready(ids[0]);
    const answered = person.watchAnswers();
    await person.pressKey("j");
    await person.card(ids[1]).evaluate((card) => (card.onfocus = () => (card.dataset.focusedAt = Date.now())));
    await person.pressKey("a");
    const focusedAt = await eventually(() => person.card(ids[1]).getAttribute("data-focused-at"));
    await person.pressKey("a", { at: Number(focusedAt) + 200 });
    await person.ready(ids[1]);
    await person.pressKey("a", { isHeld: true });
    await person.ready(ids[1]);
    assert.deepEqual(answered, [ids[0]]);

    await person.pressKey("d");
    await eventually(() => person.hasFocusOn(person.card(ids[2])));
    await person.ready(ids[2]);
    await person.pressKey("s");
    await eventually(() => person.hasFocusOn(person.card(ids[3])));
    assert.ok(await person.sees(person.button("Approve", person.card(ids[3]))));
    assert.deepEqual(await team.statuses(ids), ["approved", "denied", "skipped", "pending"]);
  },

  async "keys that were meant for a request that someone else decides reach no other"({ team, person, page }) {
    const ids = await team.askMany(3);
    await person.open("#inbox");
    await person.ready(ids[0]);
    const answered = person.watchAnswers();
    await person.pressKey("j");
    await team.answer(ids[0], "deny");
    await person.card(ids[0]).getByText("Denied by bob.").waitFor();
    await person.pressKey("a");

    await person.card(ids[1]).getByLabel("A note for the model").fill("Please ");
    await team.answer(ids[1], "deny");
    await person.card(ids[1]).getByText("Denied by bob.").waitFor();
    await page.keyboard.type("just ask again");
    await person.nextPoll();
    assert.deepEqual(answered, []);
    assert.ok(await person.hasFocusOn(person.card(ids[1]).getByLabel("A note for the model")));
  },

  async "far down the list, an answer that comes second is told so in sight"({ team, person, page }) {
    const ids = await atEndOfTen(team, person);
    await person.freezeList();
    await team.answer(ids[9], "deny");
    await person.clickOn(ids[9], "Approve");
    const message = "Your answer came too late. Denied by bob.";
    assert.ok(await person.sees(person.card(ids[9]).getByText(message)));
    assert.ok(await person.sees(page.getByRole("alert").getByText(message)));
    assert.deepEqual(await team.statuses([ids[9]]), ["denied"]);
    await person.look("conflict");
  },
};
