"use strict";
// Everything from the report reaches the page as a text node. Nothing here parses markup.

const FIRST_PAGE = 2;
const LATER_PAGES = 25;
const LABELS = ["at", "scenario", "fault", "also in", "expected", "found", "excused"];

const { fields, texts, rows } = JSON.parse(document.getElementById("data").textContent);
const filter = document.getElementById("filter");
const number = (value) => value.toLocaleString("en");
const occurrences = (list) => list.reduce((sum, row) => sum + row[fields.length], 0);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function excerpt([firstLine, lines, damaged, named]) {
  const listing = lines.map((text, offset) => {
    const bad = damaged.includes(firstLine + offset);
    const [kind, sign] = bad ? ["damaged", "✗"] : firstLine + offset === named ? ["named", "→"] : ["", ""];
    const gutter = element("span", "number", `${sign} ${firstLine + offset}`);
    return element("div", `line ${kind}`, gutter, element(kind ? "mark" : "span", "", texts[text]));
  });
  const box = element("div", "excerpt", ...listing);
  box.addEventListener("click", () => box.classList.add("whole"));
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
  if (lines) add("lines", excerpt(lines));
  if (finding.hint) add("hint", ...prose(finding.hint));
  if (finding.replay) add("replay", replay(finding.replay));
  if (finding.evidence) {
    add("evidence", Object.assign(element("a", "", finding.evidence), { href: `./${finding.evidence}/` }));
  }
  const repeats = times > 1 && element("span", "pill", `${number(times)} times`);
  return element("article", "finding", element("h3", "", ...prose(finding.message), " ", repeats), pairs);
}

// One broken rule. Its findings are drawn a page at a time, and only once it is opened.
class Panel {
  constructor(details) {
    this.details = details;
    this.rule = details.dataset.rule;
    this.list = details.querySelector(".list");
    this.button = details.querySelector(".more button");
    this.button.addEventListener("click", () => this.draw(LATER_PAGES));
    details.addEventListener("toggle", () => this.drawFirst());
    const unlisted = details.dataset.breaches - occurrences(rows[this.rule]);
    if (unlisted) details.querySelector(".more span").append(`${number(unlisted)} more were counted, not kept.`);
    this.show(rows[this.rule]);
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
    const left = this.matching.length - this.list.children.length;
    this.button.hidden = !left;
    this.button.textContent = `Show more (${number(left)} left)`;
  }
}

const panels = [...document.querySelectorAll("details.rule")].map((details) => new Panel(details));

function narrow(query, keep) {
  for (const panel of panels) panel.show(rows[panel.rule].filter((row) => keep(row, panel.rule)));
  const total = panels.reduce((sum, panel) => sum + panel.matching.length, 0);
  const status = `${number(total)} ${total === 1 ? "finding matches" : "findings match"} “${query}”.`;
  document.getElementById("matches").textContent = query ? status : "";
  filter.value = query;
  const first = panels.find((panel) => panel.matching.length);
  if (query && first) first.details.open = true;
}

function search(query) {
  const needle = query.trim().toLowerCase();
  const hits = texts.map((text) => text?.toLowerCase().includes(needle));
  narrow(query, (row, rule) => rule.includes(needle) || fields.some((_, index) => hits[row[index]]));
}

function narrowToCase(name) {
  const [own, others] = ["case", "also in"].map((field) => fields.indexOf(field));
  narrow(name, (row) => texts[row[own]] === name || texts[row[others]]?.split(", ").includes(name));
  if (!panels.some((panel) => panel.matching.length)) search("");
}

function reveal(target) {
  if (!target) return;
  if (target.hidden) search("");
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView();
}

filter?.addEventListener("input", () => search(filter.value));

document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  const owner = link?.closest("[data-case]");
  const mark = target.closest("[data-place]");
  if (owner) narrowToCase(owner.dataset.case);
  if (link) reveal(document.getElementById(link.hash.slice(1)));
  if (mark && filter) {
    search(mark.dataset.place.replace(/:\d+$/, ""));
    reveal(document.getElementById("findings"));
  }
});

for (const figure of document.querySelectorAll("figure")) {
  const describe = ({ target }) => {
    const label = target.closest(".square, [data-place]")?.getAttribute("aria-label");
    if (label) figure.querySelector("figcaption").textContent = label;
  };
  figure.addEventListener("pointerover", describe);
  figure.addEventListener("focusin", describe);
}

reveal(document.getElementById(location.hash.slice(1)));
