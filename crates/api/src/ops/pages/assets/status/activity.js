// The last hour's runs, by minute and by verdict.

import { element, fill, find, hint, shape } from "../shared/dom.js";
import { count, counted, describeVerdict } from "../shared/format.js";
import { empty, gauge, update } from "./parts.js";

/** @typedef {import("../shared/api.js").Activity} Activity */

const MINUTES = 60;

/**
 * From the bottom of a bar.
 * @param {Activity} entry
 */
const layer = ({ verdict }) => ["good", "bad", "warn", "info", "plain"].indexOf(describeVerdict(verdict)[1]);

/** @param {Activity[]} activity */
export const total = activity => activity.reduce((sum, { runs }) => sum + runs, 0);

/** @param {Activity[]} activity */
export function showThroughput(activity) {
  const minutes = Array.from({ length: MINUTES }, (_, age) => activity.filter(it => it.minutes_ago === age));
  const peak = Math.max(...minutes.map(total));
  const bars = minutes.map((entries, age) => {
    let top = 100;
    const parts = entries.toSorted((one, other) => layer(one) - layer(other)).map(({ verdict, runs }) => {
      const height = (100 * runs) / peak;
      top -= height;
      return shape("rect", { class: `tone ${describeVerdict(verdict)[1]}`, x: MINUTES - age - 0.88, y: top, width: 0.76, height });
    });
    const when = age === 0 ? "so far in this minute" : `${counted(age, "minute")} ago`;
    return shape("g", {}, shape("title", {}, `${counted(total(entries), "run")} ${when}`), ...parts);
  });
  const label = `Runs in each minute of the last hour: ${count(total(activity))} in all, and at most ${count(peak)}`;
  fill(find("span", "peak"), peak > 0 ? `runs a minute, at most ${count(peak)}` : "runs a minute");
  update(find("div", "throughput"), element("div", {},
    shape("svg", { viewBox: `0 0 ${MINUTES} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      ...[0.5, 50].map(y => shape("line", { x2: MINUTES, y1: y, y2: y })), ...bars),
    element("div", { class: "axis", "aria-hidden": "true" }, hint("an hour ago"), hint("30 min"), hint("now"))));
}

/** @param {Activity[]} activity */
export function showVerdicts(activity) {
  const all = total(activity);
  const verdicts = [...new Set(activity.map(it => it.verdict))]
    .map(verdict => ({ verdict, runs: total(activity.filter(it => it.verdict === verdict)) }))
    .sort((one, other) => other.runs - one.runs);
  const items = verdicts.map(({ verdict, runs }) => {
    const [name, tone] = describeVerdict(verdict);
    const percent = (100 * runs) / all;
    return element("li", {},
      element("span", {}, name),
      element("span", {}, count(runs)),
      hint(percent < 1 ? "<1%" : `${Math.round(percent)}%`),
      gauge(runs / all, tone));
  });
  update(find("div", "verdicts"), all > 0 ? element("ul", { class: "mix" }, ...items) : empty("Nothing has run in the last hour."));
}
