"use strict";
// Everything from the report reaches the page as a text node. Nothing here parses markup.

const FIRST_PAGE = 1;
const LATER_PAGES = 25;
const MOST_PRINTED = 1000; // of one cause
const NO_EVIDENCE = "The evidence of this run was not kept. Its command keeps it, with --report-dir.";
const LABELS = ["rule", "at", "scenario", "fault", "also in", "expected", "found", "excused"];

const { fields, texts, rows, runs } = JSON.parse(document.getElementById("data").textContent);
const filter = document.getElementById("filter");
const number = (value) => value.toLocaleString("en");
const occurrences = (list) => list.reduce((sum, row) => sum + row[fields.length], 0);
const findings = (value) => `${number(value)} ${value === 1 ? "finding" : "findings"}`;
const field = (row, name) => texts[row[fields.indexOf(name)]];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

// Underlines the keys that the message names in backticks.
function withKeysMarked(text, message) {
  const names = new Set(message.match(/`[^`]+`/g)?.map((name) => `"${name.slice(1, -1).split(/[./]/).pop()}"`));
  return text.split(/("\w+")(?=\s*:)/).map((part, index) => (index % 2 && names.has(part) ? element("u", "", part) : part));
}

function excerpt([firstLine, lines, damaged, named], message) {
  const listing = lines.map((text, offset) => {
    const bad = damaged.includes(firstLine + offset);
    const [kind, sign] = bad ? ["damaged", "✗"] : firstLine + offset === named ? ["named", "→"] : ["", ""];
    const gutter = element("span", "number", `${sign} ${firstLine + offset}`);
    const content = kind ? element("mark", "", ...withKeysMarked(texts[text], message)) : element("span", "", texts[text]);
    return element("div", `line ${kind}`, gutter, content);
  });
  const button = element("button", "", "Show whole lines");
  const box = element("div", "excerpt", ...listing, button);
  const expand = (whole) => button.setAttribute("aria-pressed", box.classList.toggle("whole", whole));
  button.addEventListener("click", () => expand(!box.classList.contains("whole")));
  // What the filter found must be in sight.
  expand(Boolean(view.needle) && lines.some((text) => searchable[text].includes(view.needle)));
  return box;
}

function replay(command) {
  const code = element("code", "", command);
  const button = element("button", "", "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code); // so that it can be copied by hand where the clipboard is denied
    await navigator.clipboard?.writeText(command).then(() => (button.textContent = "Copied"), () => {});
  });
  return element("div", "replay", code, button);
}

function card(row) {
  const finding = Object.fromEntries(fields.map((field, index) => [field, texts[row[index]]]));
  const [times, lines] = row.slice(fields.length);
  const pairs = element("dl", "pairs");
  const add = (label, ...value) => pairs.append(element("dt", "", label), element("dd", label, ...value));
  for (const label of LABELS) if (finding[label]) add(label, finding[label]);
  if (lines) add("lines", excerpt(lines, finding.message));
  if (finding.timeline) add("timeline", element("pre", "", finding.timeline));
  if (finding.hint) add("hint", ...prose(finding.hint));
  if (finding.replay) add("replay", replay(finding.replay));
  if (finding.evidence) {
    add("evidence", Object.assign(element("a", "", finding.evidence), { href: `./${finding.evidence}/index.html` }));
  }
  for (const box of pairs.querySelectorAll("pre, .expected, .found")) if (box.textContent.length > 400) box.tabIndex = 0;
  const repeats = times > 1 && element("span", "pill", `the first of ${findings(times)}`);
  return element("article", "finding", element("h3", "", ...prose(finding.message), " ", repeats), pairs);
}

// One cause. Its findings are drawn a page at a time, and only once it is opened.
class Panel {
  constructor(details, rows) {
    Object.assign(this, { details, rows, matching: rows, unlisted: Number(details.dataset.unlisted) });
    this.heading = normalised(details.querySelector("summary").textContent);
    this.list = details.querySelector(".list");
    this.button = details.querySelector(".more button");
    this.remark = details.querySelector(".more span");
    this.button.addEventListener("click", () => this.draw(LATER_PAGES));
    details.addEventListener("toggle", () => this.drawFirst());
    if (this.unlisted) this.remark.append(`${findings(this.unlisted)} past the limit: counted, but not kept.`);
  }

  show(matching) {
    this.matching = matching;
    this.details.hidden = !matching.length;
    this.list.replaceChildren();
    this.drawFirst();
  }

  drawFirst() {
    if (this.details.open && !this.list.children.length) this.draw(FIRST_PAGE);
  }

  draw(more) {
    const drawn = this.list.children.length;
    this.list.append(...this.matching.slice(drawn, drawn + more).map(card));
    const left = occurrences(this.matching.slice(drawn + more));
    this.button.hidden = !left;
    this.button.textContent = `Show more (${findings(left)} left)`;
    if (left) this.remark.dataset.left = `Not printed: ${findings(left)}, which the JSON report has. `;
    else delete this.remark.dataset.left;
  }
}

// As it reads on the screen, where backticks are not shown and runs of space are one.
const normalised = (text) => text.replaceAll("`", "").replace(/\s+/g, " ").trim().toLowerCase();
const searchable = texts.map((text) => normalised(text ?? ""));
const panels = [...document.querySelectorAll("details.cause")].map((details, index) => new Panel(details, rows[index]));

// What the list is narrowed to. Each entry of the browser's history keeps its own, so that Back restores it.
const EVERYTHING = { by: "text", query: "" };
let view = {};

const TESTS = {
  text() {
    const hits = searchable.map((text) => text.includes(view.needle));
    return (row) => fields.some((_, index) => hits[row[index]]) || row[fields.length + 1]?.[1].some((line) => hits[line]);
  },
  rule: () => (row) => field(row, "rule") === view.query,
  case: () => (row) => field(row, "case") === view.query || field(row, "also in")?.split(", ").includes(view.query),
  place: () => (row) => isAt(row, view.query),
};

const isAt = (row, place) => [field(row, "at"), field(row, "at")?.replace(/:\d+$/, "")].includes(place);

function narrow({ by, query }) {
  if (!filter || (by === view.by && query === view.query)) return;
  view = { by, query, needle: by === "text" ? normalised(query) : "" };
  const keep = TESTS[by]();
  for (const panel of panels) {
    const own = panel.rows.filter(keep);
    panel.show(!own.length && by === "text" && panel.heading.includes(view.needle) ? panel.rows : own);
  }
  const counted = (panel, list) => occurrences(list) + (list.length === panel.rows.length ? panel.unlisted : 0);
  const total = panels.reduce((sum, panel) => sum + counted(panel, panel.matching), 0);
  const status = `${findings(total)} ${total === 1 ? "matches" : "match"} “${query}”.`;
  document.getElementById("matches").textContent = query ? status : "";
  if (filter.value !== query) filter.value = query;
  const first = panels.find((panel) => panel.matching.length);
  if (query && first) first.details.open = true;
}

// Draws the run behind a failed square, if `id` names one.
function showRun(id) {
  if (!Object.hasOwn(runs, id)) return null;
  const [title, own] = runs[id];
  const box = document.getElementById("run");
  box.replaceChildren(element("h3", "", texts[title]), ...own.map(card));
  if (!own.every((row) => field(row, "evidence"))) {
    box.append(element("p", "more", element("span", "muted", NO_EVIDENCE)));
  }
  box.hidden = false;
  document.querySelector(".square[aria-current]")?.removeAttribute("aria-current");
  document.querySelector(`.square[href="#${id}"]`).setAttribute("aria-current", "true");
  return box;
}

function reveal() {
  const id = location.hash.slice(1);
  const target = showRun(id) ?? document.getElementById(id);
  target?.closest("details")?.setAttribute("open", "");
  return target;
}

function restore() {
  narrow(history.state ?? EVERYTHING);
  return reveal();
}

function go(hash, next) {
  history.pushState({ by: next.by, query: next.query }, "", hash);
  const target = restore();
  if (!target) return;
  target.scrollIntoView();
  const stop = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
  stop.focus({ preventScroll: true });
}

function follow(target) {
  const link = target.closest("a[href^='#']");
  const place = target.closest("[data-place]")?.dataset.place;
  if (link) {
    const by = ["case", "rule"].find((name) => link.dataset[name]);
    const stays = view.by && !link.matches(".area");
    go(link.hash, by ? { by, query: link.dataset[by] } : stays ? view : EVERYTHING);
  } else if (place && filter) {
    const own = rows.some((list) => list.some((row) => isAt(row, place)));
    go("#findings", { by: "place", query: own ? place : place.replace(/:\d+$/, "") });
  }
  return Boolean(link || place);
}

filter?.addEventListener("input", () => {
  narrow({ by: "text", query: filter.value });
  history.replaceState({ by: "text", query: filter.value }, "");
});
document.addEventListener("click", (event) => {
  if (!(event.ctrlKey || event.metaKey || event.shiftKey) && follow(event.target)) event.preventDefault();
});
addEventListener("popstate", restore);

// A row of the map or a lane of the timeline is one stop for Tab, and the arrow keys move along it.
for (const row of document.querySelectorAll(".marks")) {
  const position = (mark) => parseFloat(mark.getAttribute("x") ?? 0);
  const marks = [...row.querySelectorAll(".square, [data-place]")].sort((a, b) => position(a) - position(b));
  const first = marks.find((mark) => mark.matches("a, .error")) ?? marks[0];
  for (const mark of marks) mark.tabIndex = mark === first ? 0 : -1;
  row.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey) return;
    const at = marks.indexOf(event.target);
    const next = marks[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: marks.length - 1 }[event.key]];
    if (next) {
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    }
    if (next || (["Enter", " "].includes(event.key) && follow(event.target))) event.preventDefault();
  });
}

for (const figure of document.querySelectorAll("figure")) {
  const describe = ({ target }) => {
    const label = target.closest(".square, [data-place]")?.getAttribute("aria-label");
    if (label) figure.querySelector("figcaption").textContent = label;
  };
  figure.addEventListener("pointerover", describe);
  figure.addEventListener("focusin", describe);
}

addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
  for (const panel of panels) panel.draw(Math.max(0, MOST_PRINTED - panel.list.children.length));
  const undo = () => {
    for (const details of closed) details.open = false;
    for (const panel of panels) panel.show(panel.matching);
  };
  addEventListener("afterprint", undo, { once: true });
});

const opened = restore();
if (!history.state) opened?.scrollIntoView();
