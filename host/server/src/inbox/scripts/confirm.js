// Asks before something that is hard to take back.
/** @import { Child } from "./dom.js" */

import { element } from "./dom.js";
import { PAUSE_MS, holdAll, isDeliberate } from "./steady.js";

/**
 * Gives true if the person agrees. The click or key that opened the dialog cannot also answer it.
 * @param {{ title: string, body: Child[], verb: string, look?: "primary" | "danger" }} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, body, verb, look = "primary" }) {
  const openedAt = performance.now();
  const cancel = element("button", { autofocus: true }, "Cancel");
  const agree = element("button", { class: look, "aria-disabled": "true" }, verb);
  const buttons = element("div", { class: "buttons" }, cancel, agree);
  const dialog = element("dialog", { "aria-label": title }, element("h2", {}, title), ...body, buttons);
  document.body.append(dialog);
  dialog.showModal();
  setTimeout(() => (agree.ariaDisabled = null), PAUSE_MS);

  return new Promise((resolve) => {
    /** @param {boolean} agrees */
    function finish(agrees) {
      dialog.close();
      dialog.remove();
      // Requests that the dialog covered are now under the pointer.
      holdAll();
      resolve(agrees);
    }
    agree.addEventListener("click", (event) => isDeliberate(event, openedAt) && finish(true));
    cancel.addEventListener("click", (event) => event.detail <= 1 && finish(false));
    dialog.addEventListener("close", () => dialog.isConnected && finish(false));
    dialog.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  });
}

export function cancelDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
