// The inbox. Text from agents only ever becomes text nodes.
// The token is kept for this origin alone. A cookie would also go to other ports, where an agent can run a server.

const $ = (id) => document.getElementById(id);
const VIEWS = { inbox: showInbox, sessions: showSessions, ledger: () => search(), runners: showRunners };
// A request that has just appeared or moved cannot be decided by a click that was meant for another.
const SETTLING = 500;
const cards = new Map();
let token = localStorage.getItem("token");
let listening, oldest;

/** Makes characters that could hide or reorder text visible. */
function visible(text) {
  return String(text).replace(/[^\P{C}\n\t]|[\u2028\u2029]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter((child) => child || child === 0).map((child) => (child instanceof Node ? child : visible(child))));
  return made;
}

const faint = (...parts) => element("span", { className: "faint" }, parts.filter(Boolean).join(" · "));
const dollars = (usd) => `$${usd.toFixed(usd < 1 && usd > 0 ? 4 : 2)}`;
const say = (text) => ($("status").textContent = visible(text));

function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

async function send(path, options = {}) {
  const response = await fetch(`v1/${path}`, { ...options, headers: { authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  if (response.status === 401) signOut();
  throw new Error((await response.json().catch(() => ({}))).error ?? `HTTP ${response.status}`);
}

const api = async (path, body) => (await send(path, body && { method: "POST", body: JSON.stringify(body) })).json();
const report = (error) => say(error.message);

function preview(text) {
  const isDiff = /^(--- .*\n\+\+\+ |\*\*\* Begin Patch)/m.test(text);
  const colours = isDiff ? { "+": "added", "-": "removed" } : {};
  const lines = text.replace(/\n+$/, "").split("\n");
  const shown = element("pre", {});
  for (const line of lines) shown.append(element("span", { className: colours[line[0]] ?? "" }, line));
  const isLong = lines.length > 20 || text.length > 1500;
  return [shown, isLong && element("p", { className: "warning" }, `That is ${lines.length} lines: read all of it.`)];
}

function card(request) {
  const note = element("input", { placeholder: "A note for the model", ariaLabel: "A note for the model", maxLength: 500 });
  const button = (label, answer, className = "") =>
    element("button", { className, value: answer, onclick: () => decide(request.id, answer, note.value) }, label);
  const lease = request.lease && (request.lease.category ? `all ${request.lease.category} calls` : `all of ${request.lease.server}`);
  const facts = [
    ["Folder", request.cwd],
    ["Git", `${request.branch} ${request.commit.slice(0, 10)}`.trim()],
    ["Session", request.session],
    ["Task", request.task],
    ["It said", request.message],
  ].filter(([, value]) => value);
  const title = `${request.agent || "An agent"} wants ${request.server ? `${request.server}/` : ""}${request.tool}`;
  return element(
    "article",
    { tabIndex: 0, ariaLabel: visible(title) },
    element("div", { className: "top" }, element("h2", {}, title), element("span", { className: "faint age" })),
    element("p", { className: "warning gone" }, "Its runner has stopped. An approval waits for the task's next run."),
    element("p", {}, element("code", { className: "ask" }, request.rule), ` ${request.reason}`),
    ...preview(request.preview),
    element("dl", {}, ...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    element(
      "div",
      { className: "actions" },
      button("Approve", "approve", "primary"),
      button("For the session", "approve-session"),
      lease && button(`Allow ${lease}`, "approve-lease"),
      button("Skip", "skip"),
      button("Deny", "deny", "deny"),
      note,
    ),
  );
}

function settle(article) {
  const enable = (isEnabled) => article.querySelectorAll("button").forEach((button) => (button.disabled = !isEnabled));
  enable(false);
  clearTimeout(article.settling);
  article.settling = setTimeout(enable, SETTLING, true);
}

async function decide(id, answer, note) {
  try {
    const request = await api(`approvals/${id}/answer`, { answer, note });
    say(`Request ${id} is ${request.status}.`);
  } catch (error) {
    report(error);
  }
  await showInbox().catch(report);
}

let listings = 0;

/** Cards that stay are left as they are, so that focus and a half-written note survive. */
async function showInbox() {
  const listing = ++listings;
  const requests = await api("approvals");
  if (listing !== listings) return;
  let hasMoved = false;
  for (const [id, article] of cards) {
    if (!requests.some((request) => request.id === id)) {
      cards.delete(id);
      article.remove();
      hasMoved = true;
    } else if (hasMoved) {
      settle(article);
    }
  }
  for (const request of requests) {
    if (!cards.has(request.id)) settle(cards.set(request.id, $("requests").appendChild(card(request))).get(request.id));
    const article = cards.get(request.id);
    article.querySelector(".age").textContent = visible(`${request.runner ?? "this machine"} · ${ago(request.created_at)}`);
    article.querySelector(".gone").hidden = !request.runner_gone;
  }
  $("empty").hidden = requests.length > 0;
  $("count").textContent = requests.length || "";
  document.title = requests.length ? `(${requests.length}) callgate` : "callgate";
}

function chart(hours) {
  const days = Array.from({ length: 14 }, (_, at) => {
    const date = new Date();
    date.setDate(date.getDate() - 13 + at);
    const within = hours.filter((hour) => new Date(hour.time * 1000).toDateString() === date.toDateString());
    return { date, usd: within.reduce((sum, hour) => sum + hour.usd, 0) };
  });
  const most = Math.max(...days.map((day) => day.usd), Number.MIN_VALUE);
  const bars = days.map(({ date, usd }) => {
    const [bar, label] = [element("div", {}), `${date.toLocaleDateString()}: ${dollars(usd)}`];
    bar.style.height = `${(usd / most) * 8.5}rem`;
    const amount = element("span", { className: "amount" }, usd > 0 && dollars(usd));
    return element("li", { title: label, ariaLabel: label }, amount, bar, date.getDate());
  });
  const unpriced = hours.reduce((sum, hour) => sum + hour.unpriced_tokens, 0);
  const total = `${dollars(days.reduce((sum, day) => sum + day.usd, 0))} in all.`;
  const rest = unpriced ? ` ${unpriced.toLocaleString()} more tokens are unpriced.` : "";
  return [element("ul", { className: "bars" }, ...bars), element("p", { className: "faint" }, total + rest)];
}

async function showSessions() {
  const [hours, sessions] = await Promise.all([api("costs"), api("sessions")]);
  const marks = { completed: "☑", in_progress: "▶", cancelled: "✕" };
  const row = (session) => {
    const cost = session.unpriced ? `${session.usd ? `${dollars(session.usd)} + ` : ""}unpriced` : dollars(session.usd);
    const link = element("a", { href: "#ledger", onclick: () => ($("search").session.value = session.id) }, session.id);
    const todos = session.todos.map((todo) => element("li", {}, `${marks[todo?.status] ?? "☐"} ${todo?.content}`));
    return element(
      "article",
      {},
      element("div", { className: "top" }, element("h2", {}, `${session.agent} `, link), element("strong", {}, cost)),
      faint(session.project, session.runner, `${session.calls} calls`, `${session.tokens.toLocaleString()} tokens`, ago(session.updated * 1000)),
      todos.length > 0 && element("ul", { ariaLabel: "Todos" }, ...todos),
    );
  };
  $("chart").replaceChildren(...chart(hours));
  $("session-list").replaceChildren(...(sessions.length ? sessions.map(row) : [faint("No session yet.")]));
}

function entryRow({ runner, entry }) {
  const args = entry.call?.args;
  const subject = [args?.command, args?.cmd, args?.file_path, args?.path, args?.url].find((value) => typeof value === "string");
  const others = [entry.request ?? entry.name ?? entry.model, entry.status, entry.by && `by ${entry.by}`, entry.usage && `${entry.usage.total} tokens`];
  const text = entry.call ? `${entry.call.tool} ${subject ?? JSON.stringify(args)}` : others.filter(Boolean).join(" ");
  const className = ["allow", "ask", "deny"].includes(entry.verdict) ? entry.verdict : "faint";
  return element(
    "article",
    { className: "entry" },
    element("p", {}, element("strong", { className }, entry.verdict ?? entry.kind), " ", element("code", {}, text.slice(0, 400))),
    faint(entry.time && new Date(entry.time).toLocaleString(), runner, entry.agent, entry.rule, className !== "allow" && entry.reason),
  );
}

async function search(before) {
  const rows = await api(`ledger?${new URLSearchParams([...new FormData($("search")), ...(before ? [["before", before]] : [])])}`);
  if (!before) $("entries").replaceChildren(...(rows.length ? [] : [faint("No entry has all of that.")]));
  $("entries").append(...rows.map(entryRow));
  oldest = rows.at(-1)?.id;
  $("older").hidden = rows.length < 50;
}

async function showRunners() {
  const row = (runner) =>
    element(
      "article",
      {},
      element("div", { className: "top" }, element("h2", {}, runner.runner), element("strong", { className: runner.alive ? "allow" : "faint" }, runner.alive ? "alive" : "silent")),
      faint(`token ${runner.owner}`, `version ${runner.version}`, `policy ${runner.policy.slice(0, 12)}`, ago(runner.seen * 1000)),
      !runner.current && element("p", { className: "warning" }, runner.problem || "It does not have the current policy yet."),
    );
  const runners = await api("runners");
  $("runners").replaceChildren(...(runners.length ? runners.map(row) : [faint("No runner has connected.")]));
}

function showView() {
  const current = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "inbox";
  for (const name of Object.keys(VIEWS)) $(name).hidden = !listening || name !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current}` ? "page" : null;
  $("sign-in").hidden = Boolean(listening);
  $("leave").hidden = document.querySelector("nav").hidden = !listening;
  if (listening) VIEWS[current]().catch(report);
}

async function listen(signal) {
  const away = "The server is away. Trying again…";
  while (!signal.aborted) {
    try {
      const events = (await send("events", { signal })).body.getReader();
      if ($("status").textContent === away) say("");
      while (!(await events.read()).done) await showInbox();
    } catch {
      if (!signal.aborted) say(away);
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

async function signIn(given) {
  token = given.trim();
  const holder = await api("me");
  if (holder.role === "runner") throw new Error("A runner's token cannot use the inbox.");
  localStorage.setItem("token", token);
  $("leave").textContent = `Sign out ${holder.name}`;
  listening = new AbortController();
  listen(listening.signal);
  say("");
  $("sign-in").reset();
  showView();
}

function signOut() {
  localStorage.removeItem("token");
  listening?.abort();
  token = listening = null;
  showView();
}

function onSubmit(id, work) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    work().catch(report);
  });
}

onSubmit("sign-in", () => signIn($("sign-in").token.value));
onSubmit("search", () => search());
$("older").onclick = () => search(oldest).catch(report);
$("leave").onclick = signOut;
addEventListener("hashchange", showView);
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || $("inbox").hidden) return;
  const [all, chosen] = [[...cards.values()], event.target.closest("article")];
  const [step, answer] = [{ j: 1, k: -1 }[event.key], { a: "approve", s: "skip", d: "deny" }[event.key]];
  if (step) all[chosen ? all.indexOf(chosen) + step : 0]?.focus();
  if (answer && !event.repeat) chosen?.querySelector(`button[value=${answer}]`).click();
});

// The link that `callgate serve` prints has the token after its #, which no request carries.
if (location.hash.startsWith("#token=")) {
  token = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname);
}
showView();
if (token) signIn(token).catch(report);
