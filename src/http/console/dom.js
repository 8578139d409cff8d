// Building the page. Strings enter it only as text nodes, never as markup.

/** @typedef {Node | string} Content */

/**
 * @param {string} tag A tag and its classes, such as `p.note`.
 * @param {...Content} content
 */
export function make(tag, ...content) {
  const [name = "", ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...content);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Leaves the element alone if nothing has changed, so that a selection in it survives.
 * @param {string} id
 * @param {Content[]} content
 */
export function show(id, content) {
  const fresh = /** @type {HTMLElement} */ (byId(id).cloneNode());
  fresh.append(...content);
  if (!fresh.isEqualNode(byId(id))) byId(id).replaceChildren(...fresh.childNodes);
}

/**
 * @param {string[]} headings One that starts with `>` heads a column of numbers.
 * @param {Content[][]} rows
 */
export function table(headings, rows) {
  /** @param {string} tag @param {Content[]} cells */
  const row = (tag, cells) =>
    make("tr", ...cells.map((cell, i) => make(headings[i]?.[0] === ">" ? `${tag}.number` : tag, cell)));
  const titles = headings.map((heading) => heading.replace(/^>/, ""));
  const head = titles.some(Boolean) ? [make("thead", row("th", titles))] : [];
  return make("table", ...head, make("tbody", ...rows.map((cells) => row("td", cells))));
}

/** @param {number} share From -1 to 1. */
export function bar(share) {
  const filled = make(share < 0 ? "span.bar.down" : "span.bar");
  filled.style.width = `${100 * Math.abs(share || 0)}%`;
  return make("span.track", filled);
}

/** @param {string} label @param {string} value */
export function figure(label, value) {
  return make("div", make("p.note", label), make("p.figure", value));
}

/** @param {number} value @param {Intl.NumberFormatOptions} [options] */
export function number(value, options = { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 }) {
  return Number.isFinite(value) ? value.toLocaleString("en", options) : "–";
}

/** @param {number} share */
export function percent(share) {
  return number(share, { style: "percent", maximumSignificantDigits: share < 0.01 ? 2 : 3 });
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} time RFC 3339, in UTC. */
export function moment(time) {
  return `${time.slice(0, 10)} ${time.slice(11, 19)}`;
}
