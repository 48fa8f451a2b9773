// The time axis that the timeline and the pools share.
import { svg } from "./dom.js";

export const GUTTER = 150;
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];

function stepFor(least) {
  const clock = least > 500 && STEPS_S.find((seconds) => seconds * 1000 >= least);
  if (clock) return clock * 1000;
  const unit = least > 500 ? 86400000 : 1;
  const power = 10 ** Math.floor(Math.log10(least / unit));
  return unit * power * [1, 2, 5, 10].find((factor) => unit * power * factor >= least);
}

function label(ms, step) {
  const digits = Math.max(0, Math.ceil(-Math.log10(step / 1000)));
  if (ms < 600000 || step < 1000) return `${(ms / 1000).toFixed(digits)} s`;
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(ms / 3600000)}:${two(ms / 60000)}:${two(ms / 1000)}`;
}

export function makeScale({ start, end }, width) {
  const inner = Math.max(width - GUTTER, 1);
  const length = Math.max(end - start, 0.001);
  const step = stepFor((length * 90) / inner);
  const first = Math.ceil(start / step);
  const ticks = Array.from({ length: Math.floor(end / step) - first + 1 }, (_, i) => (first + i) * step);
  return {
    start, end, width, inner, ticks,
    x: (ms) => GUTTER + (inner * (Math.min(Math.max(ms, start), end) - start)) / length,
    time: (x) => start + (length * Math.min(Math.max(x - GUTTER, 0), inner)) / inner,
    bin: (x, bins) => Math.min(Math.floor((bins * (x - GUTTER)) / inner), bins - 1),
    label: (ms) => label(ms, step),
  };
}

export const drawAxis = (scale) =>
  scale.ticks
    .filter((tick) => scale.x(tick) < scale.width - 20)
    .map((tick) => svg("text", { x: scale.x(tick), y: 14, "text-anchor": "middle" }, scale.label(tick)));
