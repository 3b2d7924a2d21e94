import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { extname, join } from "node:path";

const { chromium } = createRequire(`${process.env.AGENTS}/`)("playwright-core");
const types = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
await page.route("**/*", (route) => {
  const { pathname } = new URL(route.request().url());
  const contentType = types[extname(pathname)];
  return route.fulfill(contentType ? { path: join(import.meta.dirname, pathname), contentType } : { body: "" });
});
await page.goto("http://localhost/");
const output = await page.evaluate(
  async ([text, input]) => {
    const [{ load }, { drive }] = [await import("/node_modules/callgate/dist/browser.js"), await import("/driver.mjs")];
    return drive(await load(), text, input);
  },
  [readFileSync(process.argv[2], "utf8"), readFileSync(0, "utf8")],
);
console.log(output);
await browser.close();
