// Asks the API for what is to be shown, draws it, and for a running engine goes on doing so.
import { byId, count, duration, html, pill, update } from "./dom.js";
import { drawJob, drawJobs } from "./jobs.js";
import { drawExecutors, drawFailures, drawSettings } from "./lists.js";
import { drawPools } from "./pools.js";
import { drawAxis, GUTTER, makeScale } from "./scale.js";
import { drawTimeline } from "./timeline.js";

const PAGE = 100;
const offsets = { jobs: 0, executors: 0, failures: 0 };
let scale, timer, turn = 0;

// What the reader has chosen is in the address, so that it can be shared and gone back from.
const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function choose(changes) {
  location.hash = new URLSearchParams(Object.entries({ ...chosen(), ...changes }).filter(([, value]) => value !== null));
}

const chooseJob = (job) => choose({ job });
const zoom = ({ start, end }) => choose({ start: start.toFixed(3), end: end.toFixed(3) });

async function ask(path, parameters = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`);
  if (response.status === 404) return null;
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function load() {
  const choice = chosen();
  const list = (name) => ask(name, { offset: offsets[name], limit: PAGE });
  const [application, jobs, executors, failures] = await Promise.all([ask("application"), ...Object.keys(offsets).map(list)]);
  const isZoomed = Number(choice.end) > Number(choice.start);
  const span = isZoomed ? { start: Number(choice.start), end: Number(choice.end) } : application.span;
  const bins = Math.min(Math.max(Math.round((byId("chart").clientWidth - GUTTER) / 3), 1), 2000);
  const usual = jobs.jobs.findLast((job) => job.state === "running") ?? jobs.jobs[0];
  const id = /^\d+$/.test(choice.job) ? choice.job : usual?.id;
  const [timeline, pools, job] = await Promise.all([
    ask("timeline", { ...span, bins }),
    ask("pools", { ...span, bins }),
    id === undefined ? null : ask(`jobs/${id}`),
  ]);
  const colouring = ["pool", "locality"].includes(choice.colour) ? choice.colour : "job";
  return { application, jobs, executors, failures, timeline, pools, job, span, isZoomed, colouring };
}

function drawHeader({ application }) {
  const { name, id, version, user, epoch, jobs, tasks } = application;
  const maker = /^\d/.test(version) ? `Spark ${version}` : version;
  document.title = `${name} · stagecue`;
  update("name", name, () => name || "application");
  update("about", id, () => [new Date(epoch).toLocaleString(), maker, user, id].filter(Boolean).join(" · "));
  update("state", application.state, () => pill(application.state));
  const figures = [
    [application.state === "live" ? "Up for" : "Ran for", duration(application.now)],
    ["Scheduling", application.mode],
    ["Slots", count(application.slots)],
    ["Jobs", count(jobs.kept + jobs.forgotten)],
    ...(application.state === "live" ? [["Tasks running", count(tasks.running)]] : []),
    ["Tasks done", count(tasks.succeeded)],
    ["Failed attempts", count(tasks.failed), tasks.failed > 0],
  ];
  update("figures", figures, () => figures.map(([term, value, isBad]) => html("div", html("dt", term), html(isBad ? "dd.bad" : "dd", value))));
}

function drawPages(name, total) {
  const offset = offsets[name];
  const button = (words, to) =>
    html("button", { disabled: (to < 0 || to >= total) && "", onclick: () => ((offsets[name] = to), refresh()) }, words);
  const place = `${count(offset + 1)}–${count(Math.min(offset + PAGE, total))} of ${count(total)}`;
  update(`${name}-pages`, [offset, total], () => total > PAGE && [html("span.faint", place), button("Newer", offset - PAGE), button("Older", offset + PAGE)]);
}

function draw(view) {
  const { application, jobs, job } = view;
  drawHeader(view);
  view.scale = scale = makeScale(view.span, byId("timeline").clientWidth);
  drawTimeline(view, chooseJob);
  byId("axis").replaceChildren(...drawAxis(scale));
  drawPools(view);
  byId("whole").hidden = !view.isZoomed;
  for (const button of byId("colouring").children) button.setAttribute("aria-pressed", button.value === view.colouring);

  byId("jobs-note").textContent = application.jobs.forgotten ? `${count(application.jobs.forgotten)} older are not kept` : "";
  update("jobs", [jobs, job?.id, application.span], () => drawJobs(view, chooseJob));
  update("job", [job, job?.end ?? application.now], () => drawJob(view, zoom));
  update("executors", [view.executors, application.span], () => drawExecutors(view));
  update("failures", view.failures, () => drawFailures(view.failures));
  update("settings", application.settings, () => drawSettings(application.settings));
  for (const name in offsets) drawPages(name, view[name].total);
}

// A page that is slow to answer is asked less often, so that watching costs the engine little.
async function refresh() {
  const [mine, began] = [++turn, performance.now()];
  clearTimeout(timer);
  const view = await load().catch((error) => ({ error }));
  if (mine !== turn) return;
  byId("trouble").hidden = !view.error;
  byId("trouble").textContent = view.error ? `There is no answer (${view.error.message}). The application may have ended.` : "";
  if (!view.error) draw(view);
  document.body.dataset.draws = turn;
  if ((view.error || view.application.state === "live") && !document.hidden)
    timer = setTimeout(refresh, Math.max(1000, 10 * (performance.now() - began)));
}

function dragToZoom(down) {
  const [chart, brush] = [byId("chart"), byId("brush")];
  const left = chart.getBoundingClientRect().left;
  if (down.button !== 0 || !scale || !down.target.closest("#timeline, svg")) return;
  const ends = (event) => [down.clientX, event.clientX].map((x) => scale.time(x - left)).sort((a, b) => a - b);
  chart.onpointermove = (event) => {
    if (Math.abs(event.clientX - down.clientX) < 5) return;
    const [from, to] = ends(event).map(scale.x);
    chart.setPointerCapture(event.pointerId);
    Object.assign(brush.style, { left: `${from}px`, width: `${to - from}px` });
    brush.hidden = false;
  };
  chart.onpointerup = chart.onpointercancel = (event) => {
    const [start, end] = ends(event);
    if (!brush.hidden && end - start >= 0.01) zoom({ start, end });
    chart.onpointermove = null;
    brush.hidden = true;
  };
}

byId("chart").onpointerdown = dragToZoom;
byId("whole").onclick = () => choose({ start: null, end: null });
byId("colouring").onclick = ({ target }) => target.value && choose({ colour: target.value });
addEventListener("hashchange", refresh);
addEventListener("resize", () => (clearTimeout(timer), (timer = setTimeout(refresh, 100))));
document.addEventListener("visibilitychange", refresh);
matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
refresh();
