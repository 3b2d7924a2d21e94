import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const name = `@callgate/${process.platform}-${process.arch}`;
const { version } = require("../package.json");

/** The path of a file in this platform's package, which has the program and the add-on. `advice` ends the error. */
export function inPlatformPackage(file: string, advice: string): string {
  let found: string;
  try {
    found = require(`${name}/package.json`).version;
  } catch (cause) {
    const why =
      `the Node library is installed, but not ${name}, which has the native code. Install that too: there are such ` +
      `packages for Linux with glibc and for macOS. ${advice}`;
    throw new Error(why, { cause });
  }
  if (found !== version)
    throw new Error(`${name} is at ${found}, and callgate at ${version}. Install both at one version.`);
  return require.resolve(`${name}/${file}`);
}
