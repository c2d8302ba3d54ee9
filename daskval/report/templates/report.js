"use strict";
const choosers = document.querySelectorAll("[data-panel]");

function choose(panel) {
  document.querySelectorAll(".candidate").forEach((section, at) => (section.hidden = String(at) !== panel));
  choosers.forEach((chooser) => chooser.setAttribute("aria-current", chooser.dataset.panel === panel));
}

function sortBy(head) {
  const body = head.closest("table").tBodies[0];
  const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const asNumber = (text) => Number(text.replace(/[,%<>]/g, "").replace("inf", "Infinity"));
  const compare = head.classList.contains("n")
    ? (a, b) => asNumber(a) - asNumber(b) || 0
    : new Intl.Collator(undefined, { numeric: true }).compare;
  const rows = [...body.rows].map((row) => ({
    row,
    text: row.cells[head.cellIndex].textContent,
    rank: Number(row.cells[0].textContent),
  }));
  // Empty cells go last in both directions, and equal ones keep their rank.
  rows.sort((a, b) => !a.text - !b.text || direction * compare(a.text, b.text) || a.rank - b.rank);
  body.append(...rows.map((each) => each.row));
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

choosers.forEach((chooser) => chooser.addEventListener("click", () => choose(chooser.dataset.panel)));
document.querySelectorAll("#ranking th").forEach((head) => head.addEventListener("click", () => sortBy(head)));
choose("0");
