// Runs every scenario at both sizes, side by side in one browser. test_inbox.py starts it.
import { createRequire } from "node:module";
import { after, before, describe, it } from "node:test";

import access from "./access.mjs";
import audit from "./audit.mjs";
import deciding from "./deciding.mjs";
import following from "./following.mjs";
import movement from "./movement.mjs";
import { Person } from "./person.mjs";
import policy from "./policy.mjs";
import { Team } from "./team.mjs";

/** A scenario mostly waits, so two lanes run at once at each size. Each has a team of its own. */
const LANES = [
  { ...movement, ...deciding, ...following },
  { ...access, ...audit, ...policy },
];
const DEVICES = {
  desktop: { viewport: { width: 1200, height: 800 } },
  phone: { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true },
};

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-gpu"] });
const teams = JSON.parse(process.env.TEAMS);

describe("the inbox", { concurrency: true }, () => {
  after(() => browser.close());
  for (const [size, device] of Object.entries(DEVICES)) {
    for (const [lane, scenarios] of LANES.entries()) {
      const team = new Team(teams[size][lane]);
      describeLane(scenarios, team, new Person(team, size, device));
    }
  }
});

function describeLane(scenarios, team, person) {
  describe(`on a ${person.size}`, { concurrency: 1 }, () => {
    before(() => person.arrive(browser));
    for (const [name, scenario] of Object.entries(scenarios)) {
      it(name, { timeout: 300_000 }, () => play(scenario, team, person));
    }
  });
}

async function play(scenario, team, person) {
  await person.startAfresh();
  await team.clearInbox();
  await scenario({ team, person, page: person.page });
  await person.checkAllIsWell();
}
