// Traffic, latency and match rate.

import { request } from "./api.js";
import { counted, figure, make, number, percent, show, table } from "./dom.js";
import { gained, labelValues, latencyBound, parseScrape, seriesOf, total } from "./metrics.js";

/** @import { Filter, Scrape } from "./metrics.js" */
/** @typedef {{scrape: Scrape, seconds: number}} Interval What the counters gained, and how fast. */

const WINDOW_SECONDS = 120;
const SVG = "http://www.w3.org/2000/svg";
/** What this page and supervisors call, which would drown the traffic that matters. */
const HOUSEKEEPING = /^GET \/(metrics|models|segments|segments\/sizes|healthz|readyz|)$/;

/** @type {{scrape: Scrape, at: number, step?: Interval}[]} */
let samples = [];

/** @type {Filter} */
const isScoring = ({ route = "" }) => /^\w+ \/(score|openrtb)$/.test(route);
/** @type {Filter} */
const isMatch = ({ status }) => status === "ok" || status === "no_model";

export async function refreshTraffic() {
  const scrape = parseScrape(await (await request("metrics")).text());
  const at = performance.now() / 1000;
  const last = samples.at(-1);
  const step = last && { scrape: gained(last.scrape, scrape), seconds: at - last.at };
  const hasRestarted = step && total(step.scrape, "request_duration_seconds_count") <= 0;
  const recent = samples.filter((sample) => sample.at > at - WINDOW_SECONDS);
  samples = hasRestarted ? [{ scrape, at }] : [...recent, { scrape, at, step }];
  const [first = { scrape, at }] = samples;
  show("tiles", tiles({ scrape: gained(first.scrape, scrape), seconds: at - first.at }, scrape));
  show("requests", [routeTable(scrape), ...bidTables(scrape)]);
}

/** @param {Interval} recent @param {Scrape} now */
function tiles(recent, now) {
  /** @param {string} name @param {Filter} [wanted] @returns {(interval: Interval) => number} */
  const rate = (name, wanted) => (it) => total(it.scrape, name, wanted) / it.seconds;
  /** @param {Interval} interval */
  const slowest = ({ scrape }) => latencyBound(scrape, 0.99, isScoring);
  /** @param {Interval} interval */
  const matched = ({ scrape }) => total(scrape, "answers_total", isMatch) / total(scrape, "answers_total");
  /**
   * @param {string} label @param {(interval: Interval) => number} measure
   * @param {(value: number) => string} format @param {string} note
   */
  const tile = (label, measure, format, note) => {
    const history = samples.flatMap(({ step }) => (step ? [measure(step)] : []));
    return make("div.card", figure(label, format(measure(recent))), make("p.note", note), sparkline(history));
  };
  const rejected = total(now, "events_total", ({ outcome }) => outcome === "rejected");
  const accepted = rate("events_total", ({ outcome }) => outcome === "accepted");
  const median = duration(latencyBound(recent.scrape, 0.5, isScoring));
  return [
    tile("Scores a second", rate("answers_total"), number, `${number(total(now, "answers_total"))} in all`),
    tile("Events a second", accepted, number, `${number(rejected)} rejected in all`),
    tile("Scoring latency, p99", slowest, duration, `median ${median}`),
    tile("Match rate", matched, percent, "found an active user"),
    storeTile(now),
  ];
}

/** @param {Scrape} now */
function storeTile(now) {
  const used = total(now, "store_bytes") / total(now, "store_max_bytes");
  const isFailing = total(now, "log_failing") + total(now, "snapshot_failing") > 0;
  return make(
    "div.card",
    figure("User ids held", number(total(now, "store_users"))),
    make("p.note", counted(total(now, "store_events"), "event")),
    make(used < 0.9 ? "p.note" : "p.problem", `${number(100 * used)}% of max_memory`),
    make("p.problem", isFailing ? "Writes to the disk are failing." : ""),
  );
}

/** @param {number} seconds A bucket's upper bound. */
function duration(seconds) {
  if (seconds === Infinity) return "> 10 s";
  return Number.isNaN(seconds) ? "–" : `≤ ${number(1000 * seconds)} ms`;
}

/** @param {number[]} history */
function sparkline(history) {
  const values = history.filter(Number.isFinite);
  const highest = Math.max(...values) || 1;
  const line = document.createElementNS(SVG, "polyline");
  line.setAttribute("points", values.map((value, x) => `${x},${1 - value / highest}`).join(" "));
  const chart = document.createElementNS(SVG, "svg");
  chart.setAttribute("viewBox", `0 0 ${Math.max(values.length - 1, 1)} 1`);
  chart.setAttribute("preserveAspectRatio", "none");
  chart.setAttribute("aria-hidden", "true");
  chart.append(line);
  return chart;
}

/** @param {Scrape} now */
function routeTable(now) {
  const rows = seriesOf(now, "request_duration_seconds_count")
    .filter(({ labels, value }) => value > 0 && !HOUSEKEEPING.test(labels.route ?? ""))
    .sort((a, b) => b.value - a.value)
    .map(({ labels: { route = "" }, value }) => {
      /** @type {Filter} */
      const isOwn = (labels) => labels.route === route;
      const latencies = [0.5, 0.99].map((share) => duration(latencyBound(now, share, isOwn)));
      const errors = total(now, "request_errors_total", isOwn);
      return [make("span.name", route), number(value), number(errors), ...latencies];
    });
  if (rows.length === 0) return make("p.note", "None yet. Send page views to POST /events.");
  return table(["Route", ">Requests", ">Errors", ">Median", ">p99"], rows);
}

/** @param {Scrape} now */
function bidTables(now) {
  const lookups = "openrtb_lookups_total";
  const sources = labelValues(now, lookups, "source").map((source) => {
    const tried = total(now, lookups, (labels) => labels.source === source);
    const found = total(now, lookups, (labels) => labels.source === source && isMatch(labels));
    return [make("span.name", source), number(tried), percent(found / tried)];
  });
  const refusals = seriesOf(now, "openrtb_refusals_total").map(({ labels, value }) => [
    make("span.name", `${labels.rule}: ${labels.cause}`),
    number(value),
  ]);
  return [
    ...(sources.length ? [table(["Id in bid requests", ">Look-ups", ">Matched"], sources)] : []),
    ...(refusals.length ? [table(["No consent", ">Bid requests"], refusals)] : []),
  ];
}
