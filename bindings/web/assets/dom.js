// Building blocks. Text only ever enters the page as text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null && child !== false));
  return element;
}

// html("td.number", {title}, ...children); the attributes may be left out.
export function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const pill = (word) => html(`span.pill.${word}`, word);
export const swatch = (colour) => html("i.swatch", { style: { background: colour } });
export const percent = (part) => `${100 * Math.min(Math.max(part, 0), 1)}%`;
export const track = (from, to, colour) =>
  html("div.track", to > from && html("i", { style: { left: percent(from), width: percent(to - from), background: colour } }));

// A heading that begins with > is over numbers.
export function table(headings, rows) {
  const cells = headings.map((text) => (text[0] === ">" ? html("th.number", text.slice(1)) : html("th", text)));
  return html("table", html("thead", html("tr", cells)), html("tbody", rows));
}

// Draws again only what has changed, so that a live page keeps selections and what was opened.
const drawn = new Map();
export function update(id, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  byId(id).replaceChildren(...[draw()].flat().filter(Boolean));
}

export function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", line)));
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

// ---- Words and colours ----

export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
export const plural = (number, noun) => `${count(number)} ${noun}${count(number) === "1" ? "" : "s"}`;

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  if (seconds >= 100) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const [value, unit] = ms >= 999.5 ? [ms / 1000, "s"] : ms >= 1 || ms <= 0 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

// The line of a message that says most: a Python traceback has it last.
export function gist(message) {
  const lines = message.split("\n").filter((line) => line.trim());
  const cause = message.includes("Traceback (most recent") && lines.findLast((line) => /^\w[\w.]*(:|$)/.test(line));
  return (cause || lines[0] || "").slice(0, 300);
}

export const inOrder = (a, b) => a.id.localeCompare(b.id, "en", { numeric: true });

// No red, which is for failures.
const PALETTE = ["#4c86ec", "#23b39a", "#eda631", "#9673e6", "#3bb2e0", "#84b83f", "#d873c0", "#b08a63"];
export const colourOf = (index) => PALETTE[index % PALETTE.length];
export const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// In a log that was cut off, nothing is running any more.
export const stateOf = (thing, application) =>
  thing.state === "running" && application.state !== "live" ? "unfinished" : thing.state;
