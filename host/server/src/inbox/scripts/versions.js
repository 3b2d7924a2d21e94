// Versions of the policy and of modules: their names, and putting them in and out of force.
/** @import { ComparedVersion, Version } from "./types.js" */

import { send } from "./api.js";
import { confirm } from "./confirm.js";
import { element } from "./dom.js";
import { notify } from "./notices.js";
import { hint } from "./widgets.js";

const REACH = "It reaches each active runner within about ten seconds.";

/** @param {{ module: string | null }} version */
export function subjectOf({ module }) {
  return module === null ? "the policy" : `the module ${module}`;
}

/** @param {{ module: string | null, version: number }} version */
export function nameOf({ module, version }) {
  return module === null ? `Policy, version ${version}` : `Module ${module}, version ${version}`;
}

/**
 * The server refuses if the published version is no longer the one that this was compared with.
 * @param {ComparedVersion} version
 */
export async function publish(version) {
  const replaces = version.against === null ? "" : `, in place of version ${version.against}`;
  const effect = `Version ${version.version} of ${subjectOf(version)} will bind the whole fleet${replaces}.`;
  const body = [element("p", {}, effect), hint(REACH)];
  if (!(await confirm({ title: "Publish this version?", body, verb: "Publish" }))) return;
  await send("POST", `versions/${version.version}/publish?replacing=${version.against ?? 0}`);
  notify(`Version ${version.version} is published.`);
}

/** @param {Version} version The published one. */
export async function rollBack(version) {
  const after = version.replaced === null ? "Nothing takes its place" : `Version ${version.replaced} is put back`;
  const effect = `Version ${version.version} of ${subjectOf(version)} is withdrawn. ${after}.`;
  const body = [element("p", {}, effect), hint(REACH)];
  if (!(await confirm({ title: "Roll back?", body, verb: "Roll back", look: "danger" }))) return;
  await send("POST", `versions/${version.version}/rollback`);
  notify(`Version ${version.version} is rolled back.`);
}

/** @param {string} name */
export async function withdrawModule(name) {
  const body = [element("p", {}, `Runners stop consulting the module ${name}. Its versions are kept.`), hint(REACH)];
  if (!(await confirm({ title: "Withdraw this module?", body, verb: "Withdraw", look: "danger" }))) return;
  await send("DELETE", `modules/${encodeURIComponent(name)}`);
  notify(`The module ${name} is withdrawn.`);
}
