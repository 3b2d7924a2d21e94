export type { Call } from "./call.js";
export type { Engine } from "./engine.js";
export type { Activity, Finding, Ruling, Verdict } from "./engine/interfaces/callgate-policy-approval.js";
export type { Reading, Session, Summary, Todo, ToolCall, Usage } from "./engine/interfaces/callgate-policy-progress.js";
export { CallgateError, PolicyError } from "./errors.js";
export type { Decision, Policy, PolicyOptions } from "./policy.js";
export type { Reducer, ReducerOptions } from "./reducer.js";
