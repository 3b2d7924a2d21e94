#!/usr/bin/env node
// The `callgate` command: it starts the program in this platform's package. Installed hooks do not pass through here.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { messageOf } from "./errors.js";
import { inPlatformPackage } from "./platform.js";

/** An agent that runs this as its hook then blocks the call. */
const BLOCKING_EXIT = 2;

function fail(why: string): never {
  console.error(`callgate: ${why}`);
  process.exit(BLOCKING_EXIT);
}

function findProgram(): string {
  try {
    return inPlatformPackage("bin/callgate", "Or build callgate with cargo, and put that first on your PATH.");
  } catch (error) {
    fail(messageOf(error));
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
