// pack.mjs FOLDER PROGRAM ADDON packs the built library as `callgate`, and the other two as this platform's package.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

const [out, program, addon] = process.argv.slice(2);
const library = JSON.parse(readFileSync("package.json", "utf8"));
const { version, license } = library;

/** `files` maps each name in the package to its source. */
function pack(manifest, files) {
  const stage = mkdtempSync(join(tmpdir(), "callgate-"));
  try {
    for (const [name, source] of Object.entries({ ...files, LICENSE: "../../../LICENSE" })) {
      cpSync(source, join(stage, name), { recursive: true });
    }
    writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
    execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", out], { cwd: stage });
  } finally {
    rmSync(stage, { recursive: true });
  }
}

// These are not in package.json, where installing the build's tools would look for them in the registry.
const optionalDependencies = Object.fromEntries(PLATFORMS.map((platform) => [`@callgate/${platform}`, version]));
pack({ ...library, scripts: undefined, devDependencies: undefined, optionalDependencies }, { dist: "dist" });

const platform = `${process.platform}-${process.arch}`;
const native = {
  name: `@callgate/${platform}`,
  version,
  description: `callgate's program and Node add-on for ${platform}`,
  license,
  os: [process.platform],
  cpu: [process.arch],
  libc: process.platform === "linux" ? ["glibc"] : undefined,
  // Yarn would otherwise keep the program in an archive.
  preferUnplugged: true,
};
pack(native, { "bin/callgate": program, "callgate.node": addon });
