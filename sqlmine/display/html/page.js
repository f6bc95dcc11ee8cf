"use strict";
// The page can be read without this script, which adds folding at once, sorting, filtering and copying.

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const COPIED_SHOWN_MS = 1500;

function enableFolding() {
  const branches = all("#tree details");
  const unfold = (isOpen) => branches.forEach((branch, place) => (branch.open = isOpen(place)));
  byId("expand").addEventListener("click", () => unfold(() => true));
  byId("collapse").addEventListener("click", () => unfold((place) => place === 0));

  // Paper cannot be unfolded.
  let onScreen = [];
  addEventListener("beforeprint", () => {
    onScreen = branches.map((branch) => branch.open);
    unfold(() => true);
  });
  addEventListener("afterprint", () => unfold((place) => onScreen[place]));
}

function enableSorting() {
  const headers = all("#rules thead th");
  const rows = all("#rules tbody tr");
  const collator = new Intl.Collator(undefined, { numeric: true });
  headers.forEach((header, place) => {
    const isNumber = header.classList.contains("number");
    const compare = isNumber
      ? (one, other) => one.dataset.value - other.dataset.value
      : (one, other) => collator.compare(one.textContent, other.textContent);
    header.addEventListener("click", () => {
      // Of a figure, the greatest are the interesting ones.
      const current = header.getAttribute("aria-sort");
      const descends = current ? current === "ascending" : isNumber && place > 0;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descends ? "descending" : "ascending");
      const sign = descends ? -1 : 1;
      const sorted = [...rows].sort((one, other) => sign * compare(one.cells[place], other.cells[place]));
      sorted.forEach((row) => row.parentNode.append(row));
    });
  });
}

function enableFiltering() {
  const rows = all("#rules tbody tr");
  const texts = rows.map((row) => row.querySelector(".words").textContent.toLowerCase());
  const [typed, chosen] = [byId("filter"), byId("class")];

  function filter() {
    const words = typed.value.toLowerCase().split(/\s+/);
    rows.forEach((row, place) => {
      const hasClass = chosen.value === "" || chosen.value === row.dataset.class;
      row.hidden = !(hasClass && words.every((word) => texts[place].includes(word)));
    });
    byId("shown").textContent = `Showing ${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  }

  function clear() {
    typed.value = chosen.value = "";
    filter();
  }

  typed.addEventListener("input", filter);
  chosen.addEventListener("change", filter);
  // A leaf links to its rule, which the filter may have hidden.
  all("#tree a").forEach((link) => link.addEventListener("click", clear));
  filter();
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy SQL"), COPIED_SHOWN_MS);
  } catch {
    // Browsers keep the clipboard from a page served over plain HTTP, so leave it to the reader.
    const shown = button.previousElementSibling;
    shown.open = true;
    getSelection().selectAllChildren(shown.querySelector("code"));
  }
}

if (byId("tree")) enableFolding();
if (byId("rules")) {
  enableSorting();
  enableFiltering();
}
all("[data-copy]").forEach((button) => button.addEventListener("click", () => copy(button)));
document.body.classList.add("has-script");
