// Puts a wrapper outside one agent's method, whichever class or property gives that method.
type Method = (...given: never[]) => unknown;

const wrappers = new WeakSet<Method>();

/** The wrapper also goes around whatever is assigned to the method later. No method is wrapped twice. */
export function keepWrapped<T extends Record<K, Method>, K extends keyof T>(
  target: T,
  name: K,
  wrap: (method: T[K]) => T[K],
): void {
  let current = target[name];
  if (wrappers.has(current)) return;
  function set(method: T[K]): void {
    current = wrappers.has(method) ? method : wrap(method);
    wrappers.add(current);
  }
  set(current);
  Object.defineProperty(target, name, { get: () => current, set, enumerable: false, configurable: true });
}
