/** Builds the page's parts. Text only ever becomes a text node, so no name can be markup. */

/**
 * @typedef {Node | string} Content
 * @typedef {Record<string, string | number>} Attributes
 */

/**
 * @template {Element} T
 * @param {T} made
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Content[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tone: string, text?: string) => HTMLElement} */
export const badge = (tone, text = tone) => html("span", {class: `badge ${tone}`}, text);

/** @param {string} text */
export const empty = text => html("p", {class: "empty"}, text);

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[heading: string, classes: string, cell: (row: Row) => Content][]} columns
 * @param {string} whenEmpty
 */
export function table(rows, columns, whenEmpty) {
  if (!rows.length)
    return empty(whenEmpty);
  const head = columns.map(([heading, classes]) => html("th", {class: classes}, heading));
  const body = rows.map(row => html("tr", {}, ...columns.map(([, classes, cell]) =>
    html("td", {class: classes}, cell(row)))));
  return html("div", {class: "scroll"}, html("table", {},
    html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...body)));
}

/**
 * Three digits and an SI prefix.
 * @param {number} value
 */
export function scaled(value, unit = "") {
  const prefixes = ["", "k", "M", "G", "T", "P", "E", "Z"];
  let scale = 0;
  for (; value >= 999.5 && scale < prefixes.length - 1; scale++)
    value /= 1000;
  const rounded = Number(value.toPrecision(3));
  const digits = rounded && rounded < 0.001 ? rounded.toExponential() : rounded;
  return `${digits} ${prefixes[scale]}${unit}`.trim();
}

/** @param {number} value */
export const rate = value => scaled(value, "H/s");

/** @param {number} value */
export const count = value => value < 1e8 ? value.toLocaleString() : scaled(value);

/** @param {?number} part */
export const percent = part => part === null ? "–" : `${Number((100 * part).toFixed(1))}%`;

/** @param {?number} time */
export function ago(time) {
  if (time === null)
    return "never";
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const [size, unit] = seconds < 90 ? [1, "s"] : seconds < 5400 ? [60, "min"]
    : seconds < 172800 ? [3600, "h"] : [86400, "d"];
  return `${Math.round(seconds / size)} ${unit} ago`;
}

/** @param {number} time */
export const clock = time => new Date(time).toLocaleTimeString([], {hourCycle: "h23"});
