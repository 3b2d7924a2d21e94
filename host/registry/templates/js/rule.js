// Denies writing an unresolved merge conflict, and asks before many paths are deleted at once.
//
// A variant of the WIT is `{ tag, val }`, an enum is a string, a u64 is a BigInt, and what is absent is null.

const MOST_DELETED = 5;

/** @typedef {{ tool: string, args: string }} Call */
/** @typedef {{ tag: string, val: any }} Action */

/** @param {Action[]} actions @param {"read" | "write" | "delete"} access */
function count(actions, access) {
  return actions.filter((action) => action.tag === "path" && action.val.access === access).length;
}

/** @param {Call} call */
function hasConflict(call) {
  const content = JSON.parse(call.args)?.content;
  return typeof content === "string" && `\n${content}`.includes("\n<<<<<<< ");
}

/** @param {Call} call @param {Action[]} actions @returns {{ tag: "ask" | "deny", val: string } | null} */
export function judge(call, actions) {
  if (count(actions, "write") > 0 && hasConflict(call)) {
    return { tag: "deny", val: "Resolve the merge conflict first." };
  }
  const deleted = count(actions, "delete");
  if (deleted > MOST_DELETED) {
    return { tag: "ask", val: `This deletes ${deleted} paths.` };
  }
  return null;
}
