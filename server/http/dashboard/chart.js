/** Time charts in SVG. The legend sums a chart up, or reads out the point under the pointer. */
import {badge, empty, html, svg} from "./elements.js";

/**
 * @typedef {import("./api.js").Point} Point
 * @typedef {{name: string, tone: string, value: (point: Point) => ?number}} Series
 * @typedef {{series: Series[], format: (value: number) => string, bars?: boolean,
 *   whenEmpty: string}} Design
 * @typedef {{x: (index: number) => number, y: (value: number) => number, slot: number}} Scale
 */

const HEIGHT = 160, TOP = 8, BOTTOM = HEIGHT - 20, LETTER_WIDTH = 6.8;

/** @param {number} most */
function ticksUpTo(most, least = 0) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = Math.max(least, [1, 2, 5, 10].filter(m => m * power >= most / 4)[0] * power);
  return Array.from({length: Math.ceil(most / step) + 1}, (_, i) => i * step);
}

/** @type {(time: number, withDay: boolean, withSeconds?: boolean) => string} */
const timeLabel = (time, withDay, withSeconds) => new Date(time).toLocaleString([], {
  weekday: withDay ? "short" : undefined, hour: "2-digit", minute: "2-digit",
  second: withSeconds ? "2-digit" : undefined, hourCycle: "h23"});

/** @type {(points: Point[], scale: Scale, width: number) => SVGElement[]} */
function timeAxis(points, scale, width) {
  const minutes = (points[points.length - 1].time - points[0].time) / 60000;
  const every = [5, 15, 30, 60, 120, 360, 720, 1440, 2880].find(m => minutes / m <= width / 85);
  return points.flatMap(({time}, i) => {
    const local = time / 60000 - new Date(time).getTimezoneOffset();
    const isTick = every && local % every < minutes / (points.length - 1) - 1e-6;
    const text = minutes > 2000 ? new Date(time).toLocaleDateString([], {weekday: "short"})
      : timeLabel(time, false);
    return isTick && scale.x(i) < width - 18
      ? [svg("text", {x: scale.x(i), y: HEIGHT - 3, "text-anchor": "middle"}, text)] : [];
  });
}

/** @type {(points: Point[], series: Series[], scale: Scale) => SVGElement[]} */
function stackedBars(points, series, {x, y, slot}) {
  const floors = points.map(() => 0), width = Math.max(slot - 1, slot * 0.8);
  return series.map(({tone, value}) => {
    const bars = points.map((point, i) => {
      const bottom = y(floors[i]);
      floors[i] += value(point) || 0;
      return `M${x(i) - width / 2} ${bottom}V${y(floors[i])}h${width}V${bottom}z`;
    });
    return svg("path", {class: `bars ${tone}`, d: bars.join("")});
  });
}

/** @type {(points: Point[], series: Series[], scale: Scale) => SVGElement[]} */
function curves(points, series, {x, y}) {
  return series.flatMap(({tone, value}) => {
    const values = points.map(value);
    const d = values.map((each, i) => each === null ? ""
      : `${!i || values[i - 1] === null ? "M" : "L"}${x(i)} ${y(each)}h0`).join("");
    const curve = svg("path", {class: `curve ${tone}`, d});
    return series.length > 1 ? [curve]
      : [svg("path", {class: `area ${tone}`, d: `${d}V${BOTTOM}H${x(0)}z`}), curve];
  });
}

/** @type {(points: Point[], design: Design) => HTMLElement[]} */
function readOut(points, {series, format, bars}) {
  return series.flatMap(({name, tone, value}) => {
    const values = points.flatMap(point => value(point) === null ? [] : [Number(value(point))]);
    const shown = bars ? values.reduce((a, b) => a + b, 0) : values.pop();
    return shown === undefined || (bars && !shown) ? [] : [badge(tone, `${name} ${format(shown)}`)];
  });
}

/** @type {(width: number, history: import("./api.js").History, design: Design) => Element[]} */
export function chart(width, {points, step}, design) {
  const most = Math.max(...points.map(point => {
    const values = design.series.map(({value}) => value(point) || 0);
    return design.bars ? values.reduce((a, b) => a + b) : Math.max(...values);
  }));
  if (!most)
    return [empty(design.whenEmpty)];
  const ticks = ticksUpTo(most, design.bars ? 1 : 0), labels = ticks.map(design.format);
  const left = 8 + LETTER_WIDTH * Math.max(...labels.map(label => label.length));
  const slot = (width - left) / points.length;
  /** @type {Scale} */
  const scale = {slot, x: i => left + slot * (i + 0.5),
    y: value => BOTTOM - (BOTTOM - TOP) * value / ticks[ticks.length - 1]};
  const grid = ticks.flatMap((tick, i) => [
    svg("line", {x1: left, x2: width, y1: scale.y(tick), y2: scale.y(tick)}),
    svg("text", {x: left - 6, y: scale.y(tick) + 4, "text-anchor": "end"}, labels[i])]);
  const pointer = svg("line", {class: "pointer", x1: -9, x2: -9, y1: TOP, y2: BOTTOM});
  const drawing = svg("svg", {"aria-hidden": "true"}, ...grid, ...timeAxis(points, scale, width),
    ...(design.bars ? stackedBars : curves)(points, design.series, scale), pointer);
  const legend = html("div", {class: "legend quiet"}, ...readOut(points, design));

  /** @param {PointerEvent} event */
  const follow = event => {
    const i = Math.floor((event.clientX - drawing.getBoundingClientRect().left - left) / slot);
    const point = event.type === "pointerleave" ? undefined : points[i];
    for (const end of ["x1", "x2"])
      pointer.setAttribute(end, String(point ? scale.x(i) : -9));
    legend.replaceChildren(...point ? [timeLabel(point.time, step >= 300, step < 60)] : [],
      ...readOut(point ? [point] : points, design));
  };
  drawing.onpointermove = drawing.onpointerleave = follow;
  return [drawing, legend];
}
