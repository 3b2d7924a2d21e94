export type { Engine } from "./engine.js";
export type { Activity, Finding, Ruling, Verdict } from "./engine/interfaces/callgate-policy-approval.js";
export type { Reading, Session, Summary, Todo, ToolCall, Usage } from "./engine/interfaces/callgate-policy-progress.js";
export { type Call, type Decision, type Policy, PolicyError, type PolicyOptions } from "./policy.js";
export type { Reducer, ReducerOptions } from "./reducer.js";
