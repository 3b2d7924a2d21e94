// Transpiles the engine into dist/engine, and notes its digest and its core modules beside it.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const wasm = "../../engine.wasm";
rmSync("dist", { recursive: true, force: true });
execFileSync("jco", [
  "transpile",
  wasm,
  "--instantiation",
  "sync",
  "--no-nodejs-compat",
  "--quiet",
  "-o",
  "dist/engine",
]);
const about = {
  digest: createHash("sha256").update(readFileSync(wasm)).digest("hex"),
  cores: readdirSync("dist/engine").filter((name) => name.endsWith(".wasm")),
};
// Bundlers find a file only by a URL that is written out.
const cores = about.cores.map((name) => `["${name}", new URL("./${name}", import.meta.url)]`);
writeFileSync("dist/engine/about.js", `export const digest = "${about.digest}";\nexport const cores = [${cores}];\n`);
writeFileSync("dist/engine/about.d.ts", "export const digest: string;\nexport const cores: [string, URL][];\n");
