// The server's time. A request expires by that, whatever this device's clock says.

/** The Date header has whole seconds, and takes a while to arrive. */
const TOLERANCE_MS = 30_000;

let offset = 0;

/** @param {Response} response */
export function setClockBy(response) {
  const difference = Date.parse(response.headers.get("date") ?? "") - Date.now();
  if (Number.isNaN(difference)) return;
  offset = Math.abs(difference) > TOLERANCE_MS ? difference : 0;
}

export function now() {
  return new Date(Date.now() + offset);
}
