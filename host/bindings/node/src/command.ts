#!/usr/bin/env node
// The `callgate` command: it starts the program in this platform's package. Installed hooks do not pass through here.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isatty } from "node:tty";

/** An agent that runs this as its hook then blocks the call. */
const BLOCKING_EXIT = 2;

const require = createRequire(import.meta.url);
const name = `@callgate/${process.platform}-${process.arch}`;
const { version } = require("../package.json");

function fail(why: string): never {
  console.error(`callgate: ${why}`);
  process.exit(BLOCKING_EXIT);
}

function findProgram(): string {
  try {
    const found = require(`${name}/package.json`).version;
    if (found !== version) fail(`${name} is at ${found}, and callgate at ${version}. Install both at one version.`);
    return require.resolve(`${name}/bin/callgate`);
  } catch {
    fail(
      `the Node library is installed, but not ${name}, which has the program. Install that too: there are such ` +
        "packages for Linux with glibc and for macOS. Or build callgate with cargo, and put that first on your PATH.",
    );
  }
}

const program = findProgram();
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`${program} cannot be started: ${error.message}. On Linux it needs glibc.`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

for (const signal of ["SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => child.kill(signal));
}
for (const signal of ["SIGINT", "SIGQUIT"] as const) {
  // A terminal sends these to the program too.
  process.on(signal, () => isatty(0) || child.kill(signal));
}
