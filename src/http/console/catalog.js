// The models and the segments.

import { request } from "./api.js";
import { bar, counted, make, moment, number, percent, show, table } from "./dom.js";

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
  const { models, retraining } = await (await request("models")).json();
  const held = retraining.filter(({ outcome }) => outcome !== "published").map(attemptNote);
  if (models.length === 0) {
    show("models", [make("p", "No model yet. Rule segments work without one."), ...held]);
    return;
  }
  const headings = ["Site and goal", ">AUC", ">Log loss saved", ">Predicted ÷ observed"];
  const note = "Measured on later data than the model was fitted on. Log loss is beside a constant rate's.";
  show("models", [table(headings, models.map(modelRow)), make("p.note", note), ...held]);
}

/** @param {Model} model */
function modelRow({ site, goal, kind, version, data_until, horizon_days, pinned, quality }) {
  const about = make(
    "div",
    make("span.name", `${site} · ${goal}`),
    make("span.chip", kind),
    pinned ? make("span.chip", "pinned") : "",
    make("p.note", `${version}, looks ${counted(horizon_days, "day")} ahead`),
    make("p.note", `data until ${moment(data_until).slice(0, -3)} UTC`),
  );
  if (!quality) return [about, "not judged", "–", "–"];
  return [
    about,
    make("div", quality.auc.toFixed(3), make("p.note", counted(quality.converters, "converter"))),
    percent(1 - quality.log_loss / quality.constant_log_loss),
    quality.predicted_over_observed.toFixed(2),
  ];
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
