// Tasks by executor: each attempt as a bar or, when there are too many, how busy each one was.
import { byId, colourOf, count, duration, gist, html, inOrder, plural, showTip, swatch, theme, update } from "./dom.js";
import { GUTTER } from "./scale.js";

const MOST_EXECUTORS = 200;
const MOST_LANES = 64;
const KEYED_POOLS = 8;
const BAND_GAP = 8;
const LOCALITIES = { PROCESS_LOCAL: 1, NODE_LOCAL: 4, NO_PREF: 3, RACK_LOCAL: 2, ANY: 6 };
const MARKS = [
  ["failed or lost", { state: "failed" }],
  ["killed", { state: "killed" }],
  ["retry", { attempt: 1 }],
  ["speculative copy", { speculative: true }],
  ["away from its data", { locality: "ANY" }],
];

const hasFailed = (task) => task.state === "failed" || task.state === "lost";

function openCanvas(canvas, width, height) {
  const ratio = Math.min(devicePixelRatio, 16000 / height);
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  return Object.assign(pen, Object.fromEntries(["bad", "idle", "ink", "faint", "line", "wash", "card"].map((name) => [name, theme(name)])));
}

function drawBar(pen, task, { x, y, width, height }, colour, alpha) {
  pen.save();
  pen.beginPath();
  pen.roundRect(x, y, width, height, width > 5 && height > 5 ? 2.5 : 0);
  pen.globalAlpha = alpha;
  pen.fillStyle = hasFailed(task) ? pen.bad : task.state === "killed" ? pen.idle : colour;
  pen.fill();
  pen.globalAlpha = 1;
  const isRemote = task.locality === "ANY" || task.locality === "RACK_LOCAL";
  const isRetry = !task.speculative && (task.attempt > 0 || task.stageAttempt > 0);
  if (isRemote || isRetry || task.speculative) pen.clip();
  pen.fillStyle = pen.ink;
  if (isRemote) pen.fillRect(x, y + height - 2, width, 2);
  pen.beginPath();
  if (isRetry) {
    pen.moveTo(x, y);
    pen.lineTo(x + height * 0.6, y + height / 2);
    pen.lineTo(x, y + height);
    pen.fill();
  } else if (task.speculative) {
    for (let at = x - height; at < x + width; at += 5) {
      pen.moveTo(at, y + height);
      pen.lineTo(at + height, y);
    }
    Object.assign(pen, { strokeStyle: pen.card, lineWidth: 1.5 }).stroke();
  }
  pen.restore();
}

// Spark stamps a task's end late, so one may seem to overlap the next in its slot.
function packLanes(executor, tasks) {
  const ends = [];
  const most = Math.min(executor.slots || MOST_LANES, MOST_LANES);
  const placed = tasks.sort((a, b) => a.start - b.start || a.id - b.id).map((task) => {
    let lane = ends.findIndex((end) => end <= task.start);
    if (lane < 0) lane = ends.length < most ? ends.length : ends.indexOf(Math.min(...ends));
    ends[lane] = task.end ?? Infinity;
    return { task, lane };
  });
  return { executor, placed, lanes: Math.max(ends.length, Math.min(executor.slots, MOST_LANES), 1) };
}

function layOut(timeline) {
  const tasks = new Map(timeline.executors.map((executor) => [executor.id, []]));
  for (const task of timeline.tasks) tasks.get(task.executor)?.push(task);
  const bands = timeline.executors.toSorted(inOrder).slice(0, MOST_EXECUTORS).map((each) => packLanes(each, tasks.get(each.id)));
  const lanes = bands.reduce((sum, band) => sum + band.lanes, 0);
  const laneHeight = Math.min(Math.max(Math.floor(230 / lanes), 3), 24);
  let top = 0;
  for (const band of bands) {
    Object.assign(band, { top, height: Math.max(band.lanes * laneHeight, 16) });
    top += band.height + BAND_GAP;
  }
  return { bands, height: Math.max(top - BAND_GAP, 40) };
}

function drawLabel(pen, text, y, colour, font) {
  Object.assign(pen, { fillStyle: colour, font: `${font} Inter, system-ui, sans-serif`, textBaseline: "middle" });
  text = text.slice(0, 60);
  while (pen.measureText(text).width > GUTTER - 12) text = `${text.slice(0, -2)}…`;
  pen.fillText(text, 0, y);
}

function drawBand(pen, { executor, top, height }, scale, exclusions) {
  const middle = top + height / 2;
  const name = executor.id === "driver" ? "driver" : `executor ${executor.id}`;
  drawLabel(pen, name, height < 30 ? middle : middle - 7, executor.end === null ? pen.ink : pen.faint, "500 12px");
  if (height >= 30) drawLabel(pen, executor.host, middle + 8, pen.faint, "11px");
  const shade = (period, colour) => {
    const from = scale.x(period.start);
    Object.assign(pen, { fillStyle: colour }).fillRect(from, top, scale.x(period.end ?? Infinity) - from, height);
  };
  shade(executor, pen.wash);
  for (const exclusion of exclusions)
    if (exclusion.executor === null ? exclusion.host === executor.host : exclusion.executor === executor.id)
      shade(exclusion, "#eda63130");
  pen.fillStyle = pen.line;
  for (const tick of scale.ticks) pen.fillRect(Math.round(scale.x(tick)), top, 1, height);
  pen.fillStyle = pen.bad;
  if (executor.end !== null && executor.end <= scale.end) pen.fillRect(scale.x(executor.end) - 1, top, 2, height);
}

function drawTasks(pen, band, view) {
  const { scale } = view;
  const laneHeight = band.height / band.lanes;
  for (const bar of band.placed) {
    const x = scale.x(bar.task.start);
    const width = scale.x(bar.task.end ?? view.application.now) - x;
    const y = band.top + bar.lane * laneHeight;
    bar.box = { x, y, width: Math.max(width - (width > 3 ? 1 : 0), 1), height: laneHeight - (laneHeight > 4 ? 1 : 0) };
    const isPale = view.colouring === "job" && bar.task.stage % 2 === 1 && bar.task.state === "succeeded";
    drawBar(pen, bar.task, bar.box, colourTask(bar.task, view), isPale ? 0.62 : 1);
  }
}

function drawBins(pen, { executor, top, height }, view) {
  const width = view.scale.inner / view.timeline.bins;
  const slots = executor.slots || Math.max(...executor.busy, 1);
  executor.busy.forEach((busy, bin) => {
    const x = Math.round(GUTTER + bin * width);
    const wide = Math.round(GUTTER + (bin + 1) * width) - x;
    const tall = busy > 0 ? Math.max(height * Math.min(busy / slots, 1), 1) : 0;
    pen.fillStyle = colourTask({ job: executor.job[bin] }, view);
    pen.fillRect(x, top + height - tall, wide, tall);
    if (executor.failed[bin]) Object.assign(pen, { fillStyle: pen.bad }).fillRect(x, top, wide, 5);
    if (executor.speculative[bin]) Object.assign(pen, { fillStyle: pen.ink }).fillRect(x, top + 6, wide, 3);
  });
}

function colourTask(task, view) {
  if (view.colouring === "locality") return task.locality ? colourOf(LOCALITIES[task.locality]) : theme("idle");
  return colourOf(view.colouring === "pool" ? view.poolPlaces.get(task.job) ?? 0 : task.job);
}

function describeTask(task, view) {
  const failure = view.failures.failures.find((each) => each.task === task.id);
  return [
    `Task ${task.id} ${task.state === "running" ? "has run for" : `${task.state} after`} ${duration(task.duration)}`,
    `job ${task.job}, stage ${task.stage}.${task.stageAttempt}, partition ${task.partition}, attempt ${task.attempt}`,
    `${task.locality}${task.speculative ? ", a speculative copy" : ""}`,
    failure && gist(failure.message),
  ];
}

function describeBin(executor, bin) {
  return [
    `Executor ${executor.id}: ${count(executor.busy[bin])} of ${plural(executor.slots, "slot")} busy`,
    executor.failed[bin] > 0 && plural(executor.failed[bin], "failure"),
    executor.speculative[bin] > 0 && `${count(executor.speculative[bin])} speculative`,
  ];
}

function drawLegend(view) {
  const keys = { job: [], pool: view.pools.pools.slice(0, KEYED_POOLS).map((pool, i) => [pool.name, i]), locality: Object.entries(LOCALITIES) };
  const marks = MARKS.map(([words, task]) => {
    const canvas = html("canvas");
    drawBar(openCanvas(canvas, 22, 11), task, { x: 0, y: 0, width: 22, height: 11 }, colourOf(0), 1);
    return html("span", canvas, words);
  });
  const binMarks = [html("span", swatch(theme("bad")), "failures"), html("span", swatch(theme("ink")), "speculative copies")];
  return [
    ...keys[view.colouring].map(([name, index]) => html("span.cut", swatch(colourOf(index)), name)),
    ...(view.timeline.bins ? binMarks : marks),
    view.executors.exclusions.length > 0 && html("span", swatch("#eda63160"), "excluded"),
  ];
}

function note({ timeline, application }) {
  return [
    plural(timeline.total, "attempt"),
    timeline.bins ? "shown as busy slots; drag to zoom in to single tasks" : "drag to zoom",
    timeline.executors.length > MOST_EXECUTORS && `the first ${MOST_EXECUTORS} executors`,
    application.tasksForgotten > 0 && `${count(application.tasksForgotten)} more are not kept`,
  ].filter(Boolean).join(" · ");
}

export function drawTimeline(view, chooseJob) {
  const { timeline, scale } = view;
  const canvas = byId("timeline");
  const places = new Map(view.pools.pools.map((pool, place) => [pool.name, place]));
  view.poolPlaces = new Map(timeline.jobs.map((job) => [job.id, places.get(job.pool)]));
  const { bands, height } = layOut(timeline);
  canvas.style.height = `${height}px`;
  const pen = openCanvas(canvas, scale.width, height);
  for (const band of bands) {
    drawBand(pen, band, scale, view.executors.exclusions);
    (timeline.bins ? drawBins : drawTasks)(pen, band, view);
  }
  byId("timeline-note").textContent = note(view);
  const legendKey = [view.colouring, timeline.bins > 0, view.pools.pools.slice(0, KEYED_POOLS).map((pool) => pool.name), view.executors.exclusions.length, pen.ink];
  update("legend", legendKey, () => drawLegend(view));

  const under = ({ offsetX: x, offsetY: y }) => {
    const band = x >= GUTTER && bands.find(({ top, height }) => y >= top && y < top + height);
    if (!band) return {};
    const bin = scale.bin(x, timeline.bins);
    if (timeline.bins) return { job: band.executor.job[bin] ?? undefined, tip: describeBin(band.executor, bin) };
    const bar = band.placed.findLast(({ box }) => x >= box.x - 1 && x <= box.x + box.width + 1 && y >= box.y && y <= box.y + box.height + 1);
    return bar ? { job: bar.task.job, tip: describeTask(bar.task, view) } : {};
  };
  canvas.onpointermove = (event) => showTip(event, under(event).tip);
  canvas.onpointerleave = (event) => showTip(event, null);
  canvas.onclick = (event) => under(event).job !== undefined && chooseJob(under(event).job);
}
