// One request, with its buttons. A card keeps its size whatever becomes of its request, so it moves no other.
/** @import { Answer, Request } from "./types.js" */

import { isRefusal, sendJson } from "./api.js";
import { element, fill } from "./dom.js";
import { confirmGrant } from "./grants.js";
import { ledgerLink, linkTo } from "./links.js";
import { explain, notify } from "./notices.js";
import { patch } from "./patch.js";
import { refreshPending } from "./pending.js";
import { Preview } from "./preview.js";
import { describeApprovers, describeEnd, findRequest, titleOf } from "./requests.js";
import { hold, isByKey, wasSteady, watch } from "./steady.js";
import { age, facts, toneOf } from "./widgets.js";

const RUNNER_GONE = "Its runner has stopped. An approval waits for the task's next run.";
/** The server takes 2,000 bytes, and a character has up to four. */
const NOTE_CHARACTERS = 500;

export class Card {
  /** @type {"waiting" | "sending" | "settled"} */
  state = "waiting";
  settledAt = 0;
  /** Called once a key has decided the request. */
  onDecidedByKey = () => {};

  #request;
  #preview;
  #isSteady = false;
  #standing = element("p", { class: "standing" });
  #buttons = element("div", { class: "buttons" });
  #outcome = element("p", { class: "outcome", role: "status" });
  #note = element("input", {
    placeholder: "A note for the model",
    "aria-label": "A note for the model",
    maxlength: NOTE_CHARACTERS,
  });

  /**
   * @param {Request} request
   * @param {{ mayFold: boolean }} options
   */
  constructor(request, { mayFold }) {
    this.id = request.id;
    this.#request = request;
    this.#preview = new Preview(request.preview, { mayFold, onUnfold: () => this.#unfolded() });
    fill(
      this.#buttons,
      this.#button("approve", "Approve", "primary"),
      this.#button("approve-session", request.task ? "For the task…" : "For the session…"),
      request.lease && this.#button("approve-lease", "Lease…"),
      this.#button("skip", "Skip"),
      this.#button("deny", "Deny", "danger"),
    );
    this.node = element(
      "article",
      { class: "card request", tabindex: 0, "aria-label": titleOf(request), "data-request": request.id },
      element("header", {}, element("h2", {}, linkTo("request", request.id, titleOf(request))), this.#standing),
      element("p", { class: "reason" }, request.rule && element("code", {}, request.rule), request.reason),
      this.#preview.node,
      contextOf(request),
      restrictionOf(request),
      element("footer", {}, this.#buttons, this.#note, this.#outcome),
    );
    this.update(request);
    watch(this.node, (isSteady) => {
      this.#isSteady = isSteady;
      this.#enableButtons();
    });
  }

  /**
   * Shows what changes while a request waits. That has one line to itself.
   * @param {Request} request
   */
  update(request) {
    const stopped = element("span", { class: "badge warning", title: RUNNER_GONE }, "runner stopped");
    patch(this.#standing, age(new Date(request.created_at)), request.runner_gone && stopped);
  }

  /**
   * Acts on a click or a key, if that can only have been meant for this request.
   * @param {Answer} answer
   * @param {UIEvent} event
   */
  async press(answer, event) {
    if (this.state !== "waiting") return;
    if (!wasSteady(this.node, event)) {
      // So a key that keeps coming never gets through.
      if (isByKey(event)) hold(this.node);
      return;
    }
    if (isApproval(answer) && this.#request.may_approve === false) {
      notify(`Only ${describeApprovers(this.#request)} may approve this.`, "warning");
      return;
    }
    if (isApproval(answer) && this.#preview.isFolded) {
      this.#preview.unfold();
      return;
    }
    if (answer === "approve-session" && !(await confirmGrant(this.#request, "session"))) return;
    if (answer === "approve-lease" && !(await confirmGrant(this.#request, "lease"))) return;
    const wasTaken = await this.#send(answer);
    if (wasTaken && isByKey(event) && this.node.contains(document.activeElement)) this.onDecidedByKey();
    refreshPending();
  }

  /**
   * Lays what became of the request over the buttons.
   * @param {Request | null} request
   * @param {string} preface
   */
  settle(request, preface = "") {
    // The note keeps the focus if it has it, or else the rest of what is being typed would be taken for keys.
    if (this.#buttons.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    this.#note.readOnly = true;
    this.#note.tabIndex = -1;
    this.state = "settled";
    this.settledAt = performance.now();
    this.node.classList.add("settled");
    this.#outcome.className = `outcome ${preface ? "warning" : toneOf(request?.status ?? "")}`;
    patch(this.#outcome, preface + describeEnd(request));
  }

  /** For a request that has left the list through no act of this card's. */
  async settleAsGone() {
    this.settle(null);
    this.settle(await findRequest(this.id).catch(() => null));
  }

  /**
   * Gives whether the server took the answer.
   * @param {Answer} answer
   */
  async #send(answer) {
    const stateBefore = this.state;
    this.state = "sending";
    this.#enableButtons();
    try {
      const body = { answer, note: this.#note.value };
      this.settle(await sendJson("POST", `approvals/${encodeURIComponent(this.id)}/answer`, body));
      return true;
    } catch (error) {
      if (isRefusal(error, 404, 409)) {
        this.#settleAsTooLate(await findRequest(this.id).catch(() => null));
      } else {
        this.state = stateBefore;
        this.#enableButtons();
        notify(`Your answer was not confirmed. ${explain(error)}`, "bad");
      }
      return false;
    }
  }

  /** @param {Request | null} request */
  #settleAsTooLate(request) {
    const preface = "Your answer came too late. ";
    this.settle(request, preface);
    // After a key, the foot of a long card can be off the screen.
    notify(preface + describeEnd(request), "warning");
  }

  /**
   * @param {Answer} answer
   * @param {string} label
   * @param {string} look
   */
  #button(answer, label, look = "") {
    /** @param {MouseEvent} event */
    const onclick = (event) => this.press(answer, event);
    return element("button", { class: look, value: answer, onclick }, label);
  }

  /** They are not `disabled`, which would take the focus from them. */
  #enableButtons() {
    const isOpen = this.state === "waiting" && this.#isSteady;
    const mayApprove = this.#request.may_approve !== false && !this.#preview.isFolded;
    for (const button of this.#buttons.querySelectorAll("button")) {
      button.ariaDisabled = String(!isOpen || (isApproval(button.value) && !mayApprove));
    }
  }

  #unfolded() {
    this.node.focus({ preventScroll: true });
    hold(this.node);
  }
}

/** @param {string} answer */
function isApproval(answer) {
  return answer.startsWith("approve");
}

/** @param {Request} request */
function contextOf(request) {
  const list = facts({
    Person: ledgerLink("person", request.person),
    Repository: ledgerLink("repository", request.repository),
    Git: `${request.branch} ${request.commit.slice(0, 10)}`.trim(),
    Folder: request.cwd !== request.repository && request.cwd,
    Session: request.session && linkTo("session", request.session),
    Task: request.task,
    Runner: request.runner ?? "this machine",
  });
  list.classList.add("columns");
  return element("div", {}, list, request.message && facts({ "It said": element("q", {}, request.message) }));
}

/** @param {Request} request */
function restrictionOf(request) {
  const approvers = describeApprovers(request);
  const rest = request.may_approve === false ? " You can skip or deny it." : "";
  return approvers && element("p", { class: "callout notable" }, `Only ${approvers} may approve this.${rest}`);
}
