// Reading Prometheus's text format.

/** @typedef {Record<string, string>} Labels */
/** @typedef {{name: string, labels: Labels, value: number}} Series */
/** @typedef {Map<string, Series>} Scrape Keyed by the name and labels as they were written. */
/** @typedef {(labels: Labels) => boolean} Filter */

/** @param {string} text @returns {Scrape} */
export function parseScrape(text) {
  const scrape = new Map();
  for (const [, key, name, written = "", value] of text.matchAll(/^(kehai_(\w+)(\{.*\})?) (\S+)$/gm)) {
    const pairs = [...written.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map((pair) => pair.slice(1));
    scrape.set(key, { name, labels: Object.fromEntries(pairs), value: Number(value) });
  }
  return scrape;
}

/**
 * What the counters gained between two scrapes.
 * @param {Scrape} before @param {Scrape} after @returns {Scrape}
 */
export function gained(before, after) {
  return new Map(
    [...after].map(([key, it]) => [key, { ...it, value: it.value - (before.get(key)?.value ?? 0) }]),
  );
}

/** @param {Scrape} scrape @param {string} name */
export function seriesOf(scrape, name) {
  return [...scrape.values()].filter((series) => series.name === name);
}

/** @param {Scrape} scrape @param {string} name @param {Filter} [wanted] */
export function total(scrape, name, wanted = () => true) {
  return seriesOf(scrape, name).reduce((sum, it) => sum + (wanted(it.labels) ? it.value : 0), 0);
}

/** @param {Scrape} scrape @param {string} name @param {string} label */
export function labelValues(scrape, name, label) {
  return [...new Set(seriesOf(scrape, name).map((series) => series.labels[label] ?? ""))];
}

/**
 * The bucket bound, in seconds, that a share of the requests stayed under. NaN if there were none.
 * @param {Scrape} scrape @param {number} share @param {Filter} wanted
 */
export function latencyBound(scrape, share, wanted) {
  const buckets = "request_duration_seconds_bucket";
  const count = total(scrape, "request_duration_seconds_count", wanted);
  const bound = labelValues(scrape, buckets, "le").find(
    (le) => total(scrape, buckets, (labels) => labels.le === le && wanted(labels)) >= share * count,
  );
  return count > 0 ? Number(bound?.replace("+Inf", "Infinity")) : NaN;
}
