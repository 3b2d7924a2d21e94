// A person's part in test_fleet.py: inbox.mjs URL TOKEN FOLDER-FOR-SCREENSHOTS
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const [url, token, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 960, height: 720 } });
const errors = [];
page.on("pageerror", (error) => errors.push(error));
const shoot = (name) => page.screenshot({ path: `${folder}/${name}.png`, fullPage: name !== "ledger" });

await page.goto(url);
await page.getByLabel("Token").fill(token);
await page.keyboard.press("Enter");
await page.getByText("Nothing is waiting.").waitFor();
console.log("signed in");

const [edit, push] = [page.locator("#requests article").first(), page.locator("#requests article").nth(1)];
await push.locator("button:enabled").first().waitFor();
assert.equal(await edit.locator(".added").last().textContent(), "+timeout 90s;");
await shoot("inbox");
await page.setViewportSize({ width: 360, height: 740 });
assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
await shoot("phone");
await page.setViewportSize({ width: 960, height: 720 });
await edit.getByRole("button", { name: "Approve" }).click();
await push.waitFor({ state: "detached" });
await page.locator("#requests button:enabled").first().waitFor();
await page.keyboard.press("j");
await page.keyboard.press("d");
await page.getByText("Nothing is waiting.").waitFor();
console.log("decided");

await page.locator("pre", { hasText: "<img src=x onerror=document.title=1>\\u{202e}" }).waitFor();
await page.getByRole("link", { name: "Ledger" }).click();
await page.getByLabel("Words").fill("onerror");
while ((await page.locator("#entries article").count()) !== 1) {
  await page.keyboard.press("Enter");
  await page.waitForTimeout(300);
}
assert.equal(await page.locator("img").count(), 0);
await page.getByLabel("Words").fill("");
await page.keyboard.press("Enter");
await page.locator("#entries article").nth(5).waitFor();
await shoot("ledger");
await page.getByRole("link", { name: "Sessions" }).click();
await page.getByText("☐ Check notes").waitFor();
await shoot("sessions");
await page.getByRole("link", { name: "Runners" }).click();
await page.getByText("alive").waitFor();
assert.deepEqual(errors, []);
console.log("done");
await browser.close();
