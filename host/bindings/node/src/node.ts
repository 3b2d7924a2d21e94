import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { posix, resolve as absolute } from "node:path";
import { type Engine, loadOn } from "./engine.js";
import type { Location } from "./engine/interfaces/callgate-policy-paths.js";

export * from "./api.js";
export { EngineError, FileError, InputError, ModuleError, RequestError, ServerError } from "./errors.js";
export { Gate } from "./gate.js";
export type { GateReducer } from "./gate-reducer.js";
export type * from "./records.js";

const LINKS = 64;

function about(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Follows links as the system would. Unlike `realpath`, it keeps names that do not exist yet. */
function resolve(path: string): Location {
  if (!path.startsWith("/") || path.length > 4096) return { folder: false };
  const todo = path.split("/").reverse();
  let [real, links] = ["/", 0];
  for (let part = todo.pop(); part !== undefined; part = todo.pop()) {
    const next = posix.join(real, part);
    if (next !== real && links < LINKS && about(next)?.isSymbolicLink()) {
      const target = readlinkSync(next);
      [real, links] = [target.startsWith("/") ? "/" : real, links + 1];
      todo.push(...target.split("/").reverse());
    } else {
      real = next;
    }
  }
  return { real: links ? real : undefined, folder: about(real)?.isDirectory() ?? false };
}

/** Reads and compiles the engine, to run it in JavaScript's own WebAssembly. It needs no native package. */
export function load(): Promise<Engine> {
  return loadOn({
    compile: async (core) => WebAssembly.compile(await readFile(core)),
    resolve,
    absolute,
    home: homedir(),
    temp: [tmpdir(), "/tmp", "/var/tmp"],
    gate: process.env.CALLGATE_HOME ? [absolute(process.env.CALLGATE_HOME)] : [],
  });
}
