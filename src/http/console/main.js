// Asking for a key, and keeping the page fresh.

import { Refusal, explain, storeKey, storedKey } from "./api.js";
import { refreshModels, refreshSegments } from "./catalog.js";
import { byId, inputById, show } from "./dom.js";
import { refreshTraffic } from "./traffic.js";
import { lookUp } from "./user.js";

const TRAFFIC_EVERY_MS = 2_000;
/** Counting the segments takes real work. */
const CATALOG_EVERY_MS = 60_000;

let isLocked = false;

/** @param {boolean} locked */
function setLocked(locked) {
  isLocked = locked;
  byId("unlock").hidden = !locked;
  byId("forget").hidden = locked || !storedKey();
  document.querySelectorAll(".admin").forEach((card) => card.toggleAttribute("hidden", locked));
  if (!locked) return;
  storeKey(null);
  ["models", "segments", "user"].forEach((id) => show(id, []));
  byId("key").focus();
}

async function refreshCatalog() {
  const key = storedKey();
  let card = "models";
  try {
    await refreshModels();
    if (key !== storedKey()) return;
    setLocked(false);
    card = "segments";
    await refreshSegments();
  } catch (error) {
    if (key !== storedKey()) return;
    const needsKey = error instanceof Refusal && [401, 403].includes(error.status);
    show(needsKey ? "key-problem" : card, needsKey && !key ? [] : [explain(error)]);
    setLocked(needsKey);
  }
}

/**
 * Runs `refresh` now, and then whenever a pause has passed and the tab can be seen.
 * @param {number} pause @param {() => Promise<void>} refresh
 */
async function every(pause, refresh) {
  for (;;) {
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, pause));
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  storeKey(inputById("key").value.trim());
  inputById("key").value = "";
  refreshCatalog();
});

byId("forget").addEventListener("click", () => {
  show("key-problem", []);
  setLocked(true);
});

byId("look-up").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp(inputById("user-id").value);
});

every(TRAFFIC_EVERY_MS, async () => {
  show("trouble", await refreshTraffic().then(() => [], (error) => [explain(error)]));
});
every(CATALOG_EVERY_MS, async () => {
  if (!isLocked) await refreshCatalog();
});
