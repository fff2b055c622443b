"use strict";
// Only the rows in view exist as elements, and recorded text is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent).rows ?? [];
const scroller = byId("scroller");
const rowHeight = 24;
const tallest = 15e6; // browsers cannot scroll an element much taller
const end = rows.reduce((ms, row) => Math.max(ms, row.ms), 1);
const fromClient = new Set(["in", "eof", "signal"]);
let shown = rows;
let selected = null;

rows.forEach((row, i) => (row.delay = i ? row.ms - rows[i - 1].ms : 0));

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// visible spells out the characters that would hide text or turn it round.
const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
const extras = (row) => [row.count > 1 && `×${row.count}`, row.took && duration(row.took)].filter(Boolean).join(", ");

function rowElement(row, top) {
  const div = element("div", `row ${row.class ?? ""} ${row.kind} ${row === selected ? "selected" : ""}`);
  const left = element("span", "");
  const right = element("span", "");
  (fromClient.has(row.kind) || row.kind === "note" ? left : right).append(
    element("b", "", visible(row.class === "prompt" ? `turn ${row.turn}: prompt` : row.title)),
    element("span", "faint", extras(row)),
    element("bdi", "", visible((row.text ?? "").slice(0, 300)).replaceAll("\n", " ↵ ")),
  );
  div.append(
    element("span", "faint", (row.ms / 1000).toFixed(3)),
    element("span", row.delay >= 1000 ? "warn" : "faint", row.delay >= 10 ? "+" + duration(row.delay) : ""),
    left,
    right,
  );
  div.style.top = `${top}px`;
  div.onclick = () => select(row);
  return div;
}

// stretch is how many pixels of rows pass for each pixel scrolled.
function stretch() {
  const full = shown.length * rowHeight;
  return full <= tallest ? 1 : (full - scroller.clientHeight) / (tallest - scroller.clientHeight);
}

function draw() {
  const offset = scroller.scrollTop * stretch();
  const first = Math.floor(offset / rowHeight);
  const inView = shown.slice(first, first + Math.ceil(scroller.clientHeight / rowHeight) + 1);
  byId("rows").replaceChildren(...inView.map((row, i) => rowElement(row, scroller.scrollTop + (first + i) * rowHeight - offset)));
}

function select(row) {
  selected = row;
  const facts = [`line ${row.line}`, `turn ${row.turn}`, `at ${duration(row.ms)}`, extras(row)].filter(Boolean);
  const parts = [element("h2", "", visible(row.title)), element("p", "faint", facts.join(" · ")), element("pre", "", visible(row.text ?? ""))];
  if (row.record) {
    let record = row.record;
    try {
      // Numbers keep their spelling where the browser can do that.
      const keep = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
      record = JSON.stringify(JSON.parse(record, keep), null, 2);
    } catch {
      record += `… (the rest is at line ${row.line} of the file)`;
    }
    parts.push(element("h2", "faint", row.count > 1 ? "First record" : "Record"), element("pre", "", visible(record)));
  }
  byId("detail").replaceChildren(...parts);
  draw();
}

function goTo(index, toTop) {
  if (!shown[index]) return;
  const top = index * rowHeight;
  const offset = scroller.scrollTop * stretch();
  if (toTop || top < offset) scroller.scrollTop = top / stretch();
  else if (top + rowHeight > offset + scroller.clientHeight) scroller.scrollTop = (top + rowHeight - scroller.clientHeight) / stretch();
  select(shown[index]);
}

function filter() {
  const query = byId("search").value.toLowerCase();
  const classes = byId("filter").value.split(" ").filter(Boolean);
  const holds = (row) => (row.searched ??= [row.title, row.text, row.record].join("\n").toLowerCase()).includes(query);
  shown = rows.filter((row) => (!classes.length || classes.includes(row.class)) && (!query || holds(row)));
  byId("count").textContent = `${shown.length} of ${rows.length} rows`;
  byId("rows").style.height = `${Math.min(shown.length * rowHeight, tallest)}px`;
  scroller.scrollTop = Math.max(shown.indexOf(selected) - 3, 0) * rowHeight / stretch();
  draw();
  drawOverview();
}

function drawOverview() {
  const canvas = byId("overview");
  const { width, height } = Object.assign(canvas, { width: canvas.clientWidth, height: canvas.clientHeight });
  const pen = canvas.getContext("2d");
  const layers = [[undefined, "faint", 0.25], ["text", "good", 0.5], ["tool", "accent", 0.5], ["prompt", "text", 1], ["fault", "warn", 0.75], ["error", "bad", 0.75]];
  for (const [name, colour, share] of layers) {
    canvas.style.color = `var(--${colour})`;
    pen.fillStyle = getComputedStyle(canvas).color;
    const painted = new Set();
    for (const row of shown) {
      if (row.class !== name) continue;
      const took = name ? row.took ?? 0 : 0;
      const x = Math.floor(((row.count ? row.ms : row.ms - took) / end) * (width - 2));
      const span = Math.max(Math.floor((took / end) * width), 2);
      if (painted.size < painted.add(x * width + span).size) pen.fillRect(x, height * (1 - share), span, height * share);
    }
  }
}

for (const row of rows) {
  if (row.class === "prompt") byId("turn").add(new Option(`${row.turn}: ${visible((row.text ?? "").slice(0, 60))}`, row.turn));
}
byId("turn").onchange = (e) => goTo(shown.findIndex((row) => row.turn >= +e.target.value), true);
byId("overview").onclick = (e) => goTo(shown.findIndex((row) => row.ms >= (e.offsetX / e.target.clientWidth) * end), true);
byId("search").oninput = byId("filter").onchange = filter;
scroller.onscroll = draw;
scroller.onkeydown = (e) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[e.key];
  if (!step) return;
  e.preventDefault();
  goTo(shown.indexOf(selected) + step, false);
};
document.onkeydown = (e) => {
  if (e.key !== "/" || e.target === byId("search")) return;
  e.preventDefault();
  byId("search").focus();
};
window.onresize = () => {
  draw();
  drawOverview();
};
filter();
