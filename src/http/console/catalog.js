// The models and the segments.

import { request } from "./api.js";
import { bar, counted, figure, make, moment, number, percent, show, table } from "./dom.js";

/**
 * @typedef {object} Quality
 * @property {number} converters
 * @property {number} auc
 * @property {number} log_loss
 * @property {number} constant_log_loss
 * @property {number} predicted_over_observed
 *
 * @typedef {object} Model
 * @property {string} site
 * @property {string} goal
 * @property {string} kind
 * @property {string} version
 * @property {string} data_until
 * @property {number} horizon_days
 * @property {boolean} pinned
 * @property {Quality | null} quality
 *
 * @typedef {{site: string, goal: string, at: string, outcome: string, message: string}} Attempt
 * @typedef {{id: string, site: string} & Record<string, unknown>} Definition
 * @typedef {{site: string, active_users: number, segments: {id: string, members: number}[]}} SiteSize
 */

export async function refreshModels() {
  /** @type {{models: Model[], retraining: Attempt[]}} */
  const { models, retraining = [] } = await (await request("models")).json();
  const held = retraining.filter(({ outcome }) => outcome !== "published").map(attemptNote);
  if (models.length === 0) {
    show("models", [make("p", "No model yet. Rule segments work without one."), ...held]);
    return;
  }
  show("models", [...models.map(modelContent), ...held]);
}

/** @param {Model} model */
function modelContent({ site, goal, kind, version, data_until, horizon_days, pinned, quality }) {
  const chips = [kind, ...(pinned ? ["pinned"] : [])].map((text) => make("span.chip", text));
  const until = moment(data_until).slice(0, -3);
  return make(
    "div",
    make("h3", `${site} · ${goal}`, ...chips),
    make("p.note", `${version} · horizon of ${counted(horizon_days, "day")} · data until ${until} UTC`),
    ...(quality ? qualityContent(quality) : [make("p", "Not judged: nobody converts in the later data.")]),
  );
}

/** @param {Quality} quality */
function qualityContent({ auc, log_loss, constant_log_loss, predicted_over_observed, converters }) {
  const figures = make(
    "div.figures",
    figure("AUC", auc.toFixed(3)),
    figure("Log loss under a flat rate's", percent(1 - log_loss / constant_log_loss)),
    figure("Predicted ÷ observed", predicted_over_observed.toFixed(2)),
  );
  return [figures, make("p.note", `Measured on later data, with ${counted(converters, "converter")}.`)];
}

/** @param {Attempt} attempt */
function attemptNote({ site, goal, at, outcome, message }) {
  return make(
    "div",
    make("h4", `Retraining ${site} · ${goal}`, make("span.chip", outcome)),
    make(outcome === "failed" ? "p.problem" : "p", message),
    make("p.note", `last tried ${moment(at)} UTC`),
  );
}

export async function refreshSegments() {
  /** @type {{segments: Definition[]}} */
  const { segments } = await (await request("segments")).json();
  /** @type {{share_read: number, sites: SiteSize[]}} */
  const { share_read, sites } = await (await request("segments/sizes")).json();
  const about = share_read < 1 ? "≈ " : "";
  const rows = sites.flatMap((site) =>
    site.segments.map(({ id, members }) => [
      make("div", make("span.name", id), make("p.note", conditions(segments.find((it) => it.id === id)))),
      about + number(members),
      percent(members / site.active_users),
      bar(members / site.active_users),
    ]),
  );
  const active = sites.map((site) => `${about}${number(site.active_users)} on ${site.site}`).join(", ");
  const sample = share_read < 1 ? ` Estimated from ${percent(share_read)} of the store.` : "";
  show("segments", [
    table(["Segment", ">People", ">Of active", ""], rows),
    make("p.note", `Active people: ${active}.${sample}`),
  ]);
}

/** @param {Definition | undefined} definition */
function conditions(definition) {
  const set = Object.entries(definition ?? {}).filter(([key]) => key !== "id" && key !== "site");
  return set.map(([key, value]) => `${key.replaceAll("_", " ")} ${value}`).join(" · ");
}
