// Executors, exclusions, failures, warnings and settings.
import { count, duration, gist, html, inOrder, pill, table, theme, track } from "./dom.js";

function executorState(executor, exclusions) {
  if (executor.end !== null) return "lost";
  const bars = (each) => (each.executor === null ? each.host === executor.host : each.executor === executor.id);
  return exclusions.some((each) => each.end === null && bars(each)) ? "excluded" : "active";
}

function executorRows(executor, { executors, application }) {
  const { tasks } = executor;
  const lived = Math.min(executor.end ?? Infinity, application.span.end) - Math.max(executor.start, application.span.start);
  const use = Math.min((tasks.busy * application.taskCpus) / (lived * executor.cores), 1) || 0;
  const row = html(
    "tr",
    html("td", executor.id),
    html("td.grows", { title: executor.host }, executor.host),
    html("td", pill(executorState(executor, executors.exclusions))),
    html("td.number", executor.cores),
    html("td.number", count(tasks.succeeded)),
    html(`td.number.${tasks.failed ? "bad" : "faint"}`, count(tasks.failed)),
    html("td", { title: `${Math.round(100 * use)} %` }, track(0, use, theme("busy"))),
  );
  const style = { border: 0, paddingTop: 0 };
  const loss = executor.end !== null && html("tr", html("td", { style }), html("td.wraps.faint", { colspan: 6, style }, `At ${duration(executor.end)}: ${executor.loss}`));
  return [row, loss];
}

const exclusionRow = (exclusion) => html(
  "tr",
  html("td", exclusion.executor === null ? `host ${exclusion.host}` : `executor ${exclusion.executor}`),
  html("td.number", duration(exclusion.start)),
  html("td.number", exclusion.end === null ? "" : duration(exclusion.end)),
  html("td.wraps.faint", exclusion.reason),
);

export function drawExecutors(view) {
  const { executors, exclusions } = view.executors;
  if (executors.length === 0) return html("p.empty", "No executor has joined.");
  const rows = executors.toSorted(inOrder).flatMap((executor) => executorRows(executor, view));
  return [
    table(["Executor", "Host", "State", ">Cores", ">Done", ">Failed", "Busy"], rows),
    exclusions.length > 0 && html("h3", "Exclusions"),
    exclusions.length > 0 && table(["Of", ">From", ">Until", "Why"], exclusions.map(exclusionRow)),
  ];
}

function subject(failure) {
  if (failure.of === "job") return `Job ${failure.job}`;
  const stage = `${failure.stage}.${failure.stageAttempt} of job ${failure.job}`;
  if (failure.of === "stage") return `Stage ${stage}`;
  return `Partition ${failure.partition} of stage ${stage}, attempt ${failure.attempt}, on executor ${failure.executor ?? "?"}`;
}

const opened = new Set();

function remark(kind, title, { time, message }) {
  const key = `${time} ${title}`;
  return html(
    "details.remark",
    { open: opened.has(key), ontoggle: ({ target }) => (target.open ? opened.add(key) : opened.delete(key)) },
    html("summary", pill(kind), html("span.cut", title), html("span.faint", `at ${duration(Math.max(time, 0))}`), kind === "failed" && html("span.gist.cut.faint", gist(message))),
    html("pre", message),
  );
}

export function drawFailures({ failures, warnings }) {
  const remarks = [
    ...failures.map((failure) => remark("failed", subject(failure), failure)),
    ...warnings.map((warning) => remark(warning.injected ? "injected" : "warning", gist(warning.message), warning)),
  ];
  return remarks.length > 0 ? remarks : html("p.empty", "Nothing has failed.");
}

export const drawSettings = (settings) =>
  table(["Key", "Value"], Object.keys(settings).sort().map((key) => html("tr", html("td", key), html("td.wraps", settings[key]))));
