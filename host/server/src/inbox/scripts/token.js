// The token, which all tabs share. It is kept for this origin alone: a cookie would also go to other ports of the
// host, where an agent can run a server.

const KEY = "token";

/** @type {(why: string) => void} */
let announce = () => {};

export function storedToken() {
  return localStorage.getItem(KEY);
}

/** @param {string} token */
export function storeToken(token) {
  localStorage.setItem(KEY, token);
  announce("");
}

/** @param {string} why What to tell the person, unless they asked for it. */
export function forgetToken(why = "") {
  localStorage.removeItem(KEY);
  announce(why);
}

/**
 * Calls back when this tab or another signs in or out.
 * @param {(why: string) => void} listener
 */
export function onTokenChange(listener) {
  announce = listener;
  addEventListener("storage", (event) => {
    const isCleared = event.key === null;
    if (event.key === KEY || isCleared) listener("");
  });
  // A page that the Back button brings out of the browser's cache has heard nothing meanwhile.
  addEventListener("pageshow", (event) => {
    if (event.persisted) listener("");
  });
}
