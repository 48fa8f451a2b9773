// A job's stages, each to the right of those that it reads.
import { colourOf, count, html, plural, stateOf, svg, track } from "./dom.js";

const NODE = { width: 138, height: 58 };
const GAP = { x: 28, y: 10 };

// Stages come by ascending id, so parents first. Each sits as near to its first reader as it can.
function place(stages) {
  const places = new Map(stages.map((stage) => [stage.id, { stage, depth: 0, readers: [] }]));
  for (const child of [...places.values()].reverse()) {
    for (const parent of child.stage.parents.map((id) => places.get(id)).filter(Boolean)) {
      parent.depth = Math.max(parent.depth, child.depth + 1);
      parent.readers.push(child);
    }
  }
  const columns = [];
  for (const each of places.values()) (columns[each.depth] ??= []).push(each);
  const rows = Math.max(...columns.filter(Boolean).map((column) => column.length));
  const pull = (each) => each.readers.reduce((sum, reader) => sum + (reader.y ?? 0), 0) / (each.readers.length || 1);
  columns.forEach((column, depth) => {
    column.sort((a, b) => pull(a) - pull(b) || a.stage.id - b.stage.id).forEach((each, row) => {
      each.x = (columns.length - 1 - depth) * (NODE.width + GAP.x);
      each.y = (row + (rows - column.length) / 2) * (NODE.height + GAP.y);
    });
  });
  const width = columns.length * (NODE.width + GAP.x) - GAP.x;
  return { places: [...places.values()], width, height: rows * (NODE.height + GAP.y) };
}

// An edge that passes other columns dips under their stages.
function drawEdge(from, to) {
  const [x1, y1, x2, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.x - 1, to.y + NODE.height / 2];
  const bend = (xa, ya, xb, yb) => `C${(xa + xb) / 2},${ya} ${(xa + xb) / 2},${yb} ${xb},${yb}`;
  const low = y1 + (NODE.height + GAP.y) / 2;
  const way = from.depth - to.depth > 1
    ? `${bend(x1, y1, x1 + GAP.x, low)}H${x2 - GAP.x}${bend(x2 - GAP.x, low, x2 - 5, y2)}`
    : bend(x1, y1, x2 - 5, y2);
  return svg("path", { class: "edge", d: `M${x1},${y1}${way}h5m-5,-3.5l5,3.5l-5,3.5` });
}

function drawNode({ stage, x, y }, job, application) {
  const state = stateOf(stage, application);
  const done = Math.min(stage.tasks.succeeded, stage.plannedTasks);
  const words = { succeeded: plural(stage.plannedTasks, "task"), running: `${count(done)}/${count(stage.plannedTasks)}` };
  const attempt = stage.attempts.at(-1)?.number;
  const style = { left: `${x}px`, top: `${y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` };
  return html(
    `div.node.${state}`,
    { style, title: stage.name },
    html("b", `Stage ${stage.id}${attempt ? `.${attempt}` : ""}`, html("span.faint.cut", words[state] ?? state)),
    html("div.cut.faint", stage.name),
    track(0, done / stage.plannedTasks, colourOf(job.id)),
  );
}

export function drawGraph(job, application) {
  if (job.stages.length === 0) return null;
  const { places, width, height } = place(job.stages);
  const edges = places.flatMap((each) => each.readers.map((reader) => drawEdge(each, reader)));
  const nodes = places.map((each) => drawNode(each, job, application));
  return html("div.graph", html("div", { style: { width: `${width}px`, height: `${height}px` } }, svg("svg", { width, height }, edges), nodes));
}
