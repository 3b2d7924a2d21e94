import { type Engine, loadOn } from "./engine.js";

export * from "./api.js";

/** Fetches and compiles the engine. A browser has no files, so paths must be absolute and no link is followed. */
export function load(): Promise<Engine> {
  return loadOn({
    compile: async (core) => WebAssembly.compile(await (await fetch(core)).arrayBuffer()),
    resolve: () => ({ folder: false }),
    absolute: (path) => path,
    home: "/home/user",
    temp: ["/tmp", "/var/tmp"],
    gate: [],
  });
}
