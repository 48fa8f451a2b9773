// The slots that each pool held, against those due to it by weight.
import { byId, colourOf, count, html, plural, showTip, svg, swatch, theme } from "./dom.js";
import { GUTTER } from "./scale.js";

const HEIGHT = 46;
const MOST_POOLS = 50;

function drawPool(pool, index, { pools, scale, application, colouring }) {
  const isFair = application.mode === "FAIR";
  const most = Math.max(...pools.slots, 1);
  const x = (bin) => (GUTTER + (scale.inner * bin) / pools.bins).toFixed(1);
  const y = (slots) => (HEIGHT - 1 - (HEIGHT - 2) * Math.min(slots / most, 1)).toFixed(1);
  const steps = (row) => row.map((slots, bin) => `V${y(slots)}H${x(bin + 1)}`).join("");
  const due = pool.due.map((slots, bin) => (slots > 0 ? `${pool.due[bin - 1] ? "V" : `M${x(bin)},`}${y(slots)}H${x(bin + 1)}` : ""));
  const colour = colouring === "pool" ? colourOf(index) : "#6583c4";

  const describe = (event) => {
    const bin = scale.bin(event.offsetX, pools.bins);
    if (bin < 0) return null;
    const held = `held ${count(pool.held[bin])} of ${plural(pools.slots[bin], "slot")}`;
    return [pool.name, held, isFair && `${count(pool.due[bin])} due by weight`];
  };
  const chart = svg(
    "svg",
    { height: HEIGHT, onpointermove: (event) => showTip(event, describe(event)), onpointerleave: (event) => showTip(event, null) },
    svg("path", { d: `M${x(0)},${y(0)}${steps(pools.slots)}V${y(0)}Z`, fill: theme("wash") }),
    scale.ticks.map((tick) => svg("path", { class: "grid", d: `M${Math.round(scale.x(tick)) + 0.5},0V${HEIGHT}` })),
    svg("path", { d: `M${x(0)},${y(0)}${steps(pool.held)}V${y(0)}Z`, fill: colour, "fill-opacity": 0.6 }),
    isFair && svg("path", { class: "due", d: due.join("") }),
  );
  const terms = isFair ? `weight ${pool.weight}${pool.minShare ? `, minShare ${pool.minShare}` : ""}` : "";
  const label = html("div.label", html("div.cut", { title: pool.name }, colouring === "pool" && swatch(colour), pool.name), html("small.faint", terms));
  return html("div.pool", label, chart);
}

function note({ pools, application }) {
  if (application.mode !== "FAIR") return "slots held · under FIFO, pools have no effect";
  const assumed = pools.defined ? "" : " · the log has no weights, so each is taken as 1";
  return `slots held · dashed: the share by weight among pools with a stage to run${assumed}`;
}

export function drawPools(view) {
  const used = [...view.pools.pools.entries()].filter(([, pool]) => pool.due.some(Boolean) || pool.held.some(Boolean));
  const rows = used.slice(0, MOST_POOLS).map(([index, pool]) => drawPool(pool, index, view));
  if (used.length > MOST_POOLS) rows.push(html("p.empty", `and ${plural(used.length - MOST_POOLS, "more pool")}`));
  byId("pools").replaceChildren(...(rows.length ? rows : [html("p.empty", "No pool held a slot in this time.")]));
  byId("pools-note").textContent = note(view);
}
