// CPU time and peak memory over the course of a run.

import { element, fill, find, hint, shape } from "../shared/dom.js";
import { duration, size } from "../shared/format.js";

/** @typedef {{ time: string | null, wall_time: string | null, memory: number | null }} Measured */
/** @typedef {{ at: number, cpu: number, memory: number }} Sample */

const MAX_SAMPLES = 400;
const place = find("div", "graphs");
/** @type {Sample[]} */
let samples = [];

export function clear() {
  samples = [{ at: 0, cpu: 0, memory: 0 }];
  fill(place);
}

/** @param {Measured} measured */
export function add({ time, wall_time, memory }) {
  if (time === null) return;
  if (samples.length >= MAX_SAMPLES) samples = samples.filter((_, index) => index % 2 === 0);
  const last = { at: Number(wall_time), cpu: Number(time), memory: Number(memory) };
  samples.push(last);
  fill(place,
    figure("CPU time", duration(last.cpu), "cpu", last.at),
    figure("Peak memory", size(last.memory), "memory", last.at));
}

/**
 * @param {string} title
 * @param {string} reading
 * @param {"cpu" | "memory"} measure
 * @param {number} span
 */
function figure(title, reading, measure, span) {
  const top = Math.max(...samples.map(sample => sample[measure])) || 1;
  const points = samples.map(it => `${span ? (100 * it.at) / span : 100},${100 - (100 * it[measure]) / top}`).join(" ");
  return element("figure", { class: measure === "cpu" ? "info" : "good" },
    element("figcaption", {}, hint(title), element("strong", {}, reading)),
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      shape("polygon", { points: `0,100 ${points} 100,100` }),
      shape("polyline", { points })),
    element("div", { class: "axis" }, element("span", {}, "wall time"), element("span", {}, duration(span))));
}
