// One user: their score, the reasons for it, and their sessions.

import { Refusal, explain, request } from "./api.js";
import { bar, counted, figure, make, moment, number, percent, show, table } from "./dom.js";

/**
 * @typedef {{kind: string, name: string, value?: number, log_odds: number}} Contribution
 * @typedef {{day: string, attention: number, signals: string[]}} AttendedDay
 * @typedef {{time: string, name: string}} Moment
 * @typedef {{start: string, end: string, page_views: number, views: Moment[]}} Session
 * @typedef {{page_views: number, dwell_minutes: number, conversions: number}} Features
 *
 * @typedef {object} Score
 * @property {number} probability
 * @property {number} percentile
 * @property {Contribution[]} contributions
 * @property {AttendedDay[]} [attended_days]
 *
 * @typedef {object} Profile
 * @property {string} site
 * @property {string} goal
 * @property {number} lookback_days
 * @property {Features} features
 * @property {Score | null} score
 *
 * @typedef {object} Activity
 * @property {string} site
 * @property {string} person
 * @property {boolean} active
 * @property {string[]} segments
 * @property {Session[]} sessions
 * @property {Moment[]} actions
 * @property {Moment[]} conversions
 *
 * @typedef {{user_id: string, profiles: Profile[], sites: Activity[]}} User
 */

const REASONS_SHOWN = 7;

/** Counts look-ups, so that a slow answer cannot replace a later one. */
let lookUps = 0;

/** @param {string} id */
export async function lookUp(id) {
  const own = ++lookUps;
  const content = await userContent(id).catch((error) => [make("p.problem", explain(error))]);
  if (own === lookUps) show("user", content);
}

/** @param {string} id */
async function userContent(id) {
  if (id === "." || id === "..") {
    throw new Refusal(400, "a browser cannot put this id in a path; use curl --path-as-is");
  }
  /** @type {User} */
  const user = await (await request(`users/${encodeURIComponent(id)}`)).json();
  return user.sites.flatMap((activity) => siteContent(user, activity));
}

/** @param {User} user @param {Activity} activity */
function siteContent({ user_id, profiles }, { site, person, active, segments, ...history }) {
  const chips = (active ? segments : ["inactive"]).map((text) => make("span.chip", text));
  const own = profiles.filter((profile) => profile.site === site);
  return [
    make("h3", make("bdi", user_id), ` on ${site}`, ...chips),
    ...(person === user_id ? [] : [make("div.note", "linked to ", make("span.name", person))]),
    ...own.map((profile) => make("div", ...profileContent(profile, active))),
    make("h4", "Recent activity, in UTC"),
    ...history.sessions.map((session, index) => sessionDetails(session, index === 0)),
    ...momentDetails("Actions", history.actions),
    ...momentDetails("Conversions", history.conversions),
  ];
}

/** @param {Profile} profile @param {boolean} active */
function profileContent({ goal, lookback_days, features, score }, active) {
  const summary = make(
    "p.note",
    `${counted(features.page_views, "view")} and ${counted(features.dwell_minutes, "minute")} in a `,
    `look-back of ${counted(lookback_days, "day")}; ${counted(features.conversions, "past conversion")}`,
  );
  if (!score) {
    const why = active ? "there is no model" : "the user is inactive";
    return [make("h4", `No score for ${goal}: ${why}`), summary];
  }
  const figures = make(
    "div.figures",
    figure(`Chance of ${goal}`, percent(score.probability)),
    figure("Percentile", score.percentile.toFixed(1)),
  );
  return [figures, summary, reasons(score.contributions), ...attention(score.attended_days ?? [])];
}

/** @param {Contribution[]} contributions The largest first. */
function reasons(contributions) {
  const largest = Math.abs(contributions[0]?.log_odds ?? 1);
  const rows = contributions.slice(0, REASONS_SHOWN).map(({ kind, name, value, log_odds }) => [
    make(
      "div",
      kind === "feature" ? name.replaceAll("_", " ") : make("span.name", name),
      make("span.note", ` ${value === undefined ? kind : `= ${number(value)}`}`),
    ),
    `× ${number(Math.exp(log_odds), { maximumSignificantDigits: 3 })}`,
    bar(log_odds / largest),
  ]);
  return table(["Reason", ">Odds", ""], rows);
}

/** @param {AttendedDay[]} days The most attended first. */
function attention(days) {
  const rows = days.slice(0, REASONS_SHOWN).map(({ day, signals, attention }) => [
    make("div", day, make("p.note", signals.join(", "))),
    percent(attention),
    bar(attention),
  ]);
  return rows.length ? [table(["Day", ">Attention", ""], rows)] : [];
}

/** @param {Session} session @param {boolean} isOpen */
function sessionDetails({ start, end, page_views, views }, isOpen) {
  const minutes = Math.round((Date.parse(end) - Date.parse(start)) / 60_000);
  const size = make("span.note", ` ${counted(page_views, "view")}, ${counted(minutes, "minute")}`);
  const rows = views.map(({ time, name }) => [make("span.name", name), make("span.note", time.slice(11, 19))]);
  const details = make("details", make("summary", `Session at ${moment(start)}`, size), table(["", ">"], rows));
  details.toggleAttribute("open", isOpen);
  return details;
}

/** @param {string} title @param {Moment[]} moments */
function momentDetails(title, moments) {
  const rows = moments.map(({ time, name }) => [make("span.name", name), make("span.note", moment(time))]);
  return rows.length ? [make("details", make("summary", title), table(["", ">"], rows))] : [];
}
