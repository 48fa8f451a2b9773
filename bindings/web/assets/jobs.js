// The list of jobs, and the one that is chosen.
import { colourOf, count, duration, html, percent, pill, plural, showTip, stateOf, svg, swatch, table, track } from "./dom.js";
import { drawGraph } from "./graph.js";

const SKEW = 3; // times the median, beyond which the slowest task stands out

const lengthOf = (period, application) => (period.end ?? application.now) - period.start;

function taskCounts({ tasks, plannedTasks }) {
  const done = Math.min(tasks.succeeded, plannedTasks);
  return [
    tasks.failed > 0 && html("span.bad", `${count(tasks.failed)} failed · `),
    done === plannedTasks ? count(done) : `${count(done)}/${count(plannedTasks)}`,
  ];
}

export function drawJobs({ jobs, job: chosen, application }, chooseJob) {
  if (jobs.total === 0) return html("p.empty", "No job has started.");
  const { start, end } = application.span;
  const part = (ms) => (ms - start) / (end - start || 1);
  const row = (job) => html(
    "tr",
    {
      tabindex: 0,
      "aria-current": String(job.id === chosen?.id),
      onclick: () => chooseJob(job.id),
      onkeydown: (event) => event.key === "Enter" && chooseJob(job.id),
    },
    html("td", swatch(colourOf(job.id)), job.id),
    html("td.grows", { title: job.name }, job.name),
    html("td.grows.faint", { title: job.pool, style: { width: "17%" } }, job.pool),
    html("td", pill(stateOf(job, application))),
    html("td.number", taskCounts(job)),
    html("td.number", duration(lengthOf(job, application))),
    html("td", track(part(job.start), part(job.end ?? application.now) + 1e-9, colourOf(job.id))),
  );
  return table(["Job", "Name", "Pool", "State", ">Tasks", ">Took", "When"], jobs.jobs.map(row));
}

function explainFirstWait({ firstWait: wait, tasks }) {
  const length = wait.end - wait.start;
  if (length <= 0) return null;
  const began = tasks.running + tasks.succeeded + tasks.failed + tasks.killed > 0;
  const start = began ? `It waited ${duration(length)} for its first slot` : `It got no slot in ${duration(length)}`;
  if (wait.slots < 0.5) return `${start}, for want of an executor.`;
  if (wait.held < wait.slots * 0.75 || !wait.mostBy) return `${start}; slots were free.`;
  const { job, stage, pool, held } = wait.mostBy;
  return `${start}, while stage ${stage} of job ${job} (pool ${pool}) held ${count(held)} of ${plural(wait.slots, "slot")}.`;
}

function drawSpread(spread, longest, colour) {
  const at = (ms) => percent(ms / longest);
  const line = (from, to, width, stroke, more = {}) =>
    svg("line", { x1: at(from), x2: at(to), y1: 7, y2: 7, stroke, "stroke-width": width, ...more });
  const lines = ["min", "p25", "median", "p75", "p95", "max"].map((key) => `${key} ${duration(spread[key])}`);
  const slowest = `The slowest was partition ${spread.slowest.partition}, on executor ${spread.slowest.executor}`;
  return svg(
    "svg",
    { class: "spread", onpointermove: (event) => showTip(event, [slowest, lines.join(" · ")]), onpointerleave: (event) => showTip(event, null) },
    line(spread.min, spread.max, 1.5, colour),
    line(spread.p25, spread.p75, 10, colour, { "stroke-opacity": 0.55 }),
    line(spread.median, spread.median, 2, "currentColor", { y1: 1, y2: 13 }),
    svg("circle", { cx: at(spread.max), cy: 7, r: 2.5, fill: colour }),
  );
}

function drawStages(job, application) {
  const ran = job.stages.filter((stage) => stage.attempts.length > 0);
  const longest = Math.max(...ran.map((stage) => stage.spread?.max ?? 0), 0.001);
  const row = ({ id, attempts, spread, ...stage }) => html(
    "tr",
    html("td", id),
    html("td.number", taskCounts(stage)),
    html("td.number", duration(attempts.reduce((sum, attempt) => sum + lengthOf(attempt, application), 0))),
    html("td", { style: { width: "45%" } }, spread && drawSpread(spread, longest, colourOf(job.id))),
    html("td.number", spread && duration(spread.median)),
    html(`td.number${spread?.max > SKEW * spread?.median ? ".warn" : ""}`, spread && duration(spread.max)),
  );
  return ran.length > 0 && html("div.scrolls", table(["Stage", ">Tasks", ">Took", "Task durations", ">Median", ">Slowest"], ran.map(row)));
}

export function drawJob({ job, application }, zoom) {
  if (!job) return html("p.empty", "A job's stages are shown here.");
  const why = job.why ? `Now: ${job.why}.` : explainFirstWait(job);
  return [
    html(
      "div.heading",
      html("h2", `Job ${job.id}`),
      pill(stateOf(job, application)),
      html("p.cut", { title: job.name }, job.name, job.group && ` · group ${job.group}`),
      html("button", { onclick: () => zoom({ start: job.start, end: job.end ?? application.now }) }, "Zoom to it"),
    ),
    job.message && html("p.why.bad", job.message),
    why && html("p.why", why),
    drawGraph(job, application),
    drawStages(job, application),
  ];
}
