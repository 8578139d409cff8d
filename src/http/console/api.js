// Calling the service. Paths are relative, so that a proxy can put it under a prefix.

const KEY_ITEM = "kehai-admin-key";
const PATIENCE_MS = 30_000;

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function storedKey() {
  return sessionStorage.getItem(KEY_ITEM);
}

/** @param {string | null} key Kept until the tab closes. */
export function storeKey(key) {
  if (key) sessionStorage.setItem(KEY_ITEM, key);
  else sessionStorage.removeItem(KEY_ITEM);
}

/** @param {string} path */
export async function request(path) {
  const key = storedKey();
  const response = await fetch(path, {
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.ok) return response;
  // A proxy's errors are not JSON.
  const { message } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, message ?? `the answer was HTTP ${response.status}`);
}

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Refusal)) return `The service does not answer (${error}).`;
  return `${error.message.charAt(0).toUpperCase()}${error.message.slice(1)}.`;
}
