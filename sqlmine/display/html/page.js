"use strict";
// The page can be read without this script, which adds folding at once, sorting, filtering and copying.

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const COPIED_SHOWN_MS = 1500;
const branches = all("#tree details.node");
const ruleRows = all("#rules tbody tr");
const headers = all("#rules thead th");
const leafLinks = all("#tree a");

// All that the reader has changed. It is kept in the history, so that it survives leaving the page.
const state = {
  open: branches.map((branch) => branch.open),
  phrase: "",
  predicted: "",
  sortedBy: headers.length - 1,
  descends: false,
  followed: null,
  ...history.state,
};
const remember = () => history.replaceState(state, "");

function change(changes) {
  Object.assign(state, changes);
  remember();
  render();
}

function render() {
  branches.forEach((branch, place) => (branch.open = state.open[place]));
  if (ruleRows.length) {
    sortRules();
    filterRules();
  }
}

function sortRules() {
  const place = state.sortedBy;
  headers.forEach((header) => header.removeAttribute("aria-sort"));
  headers[place].setAttribute("aria-sort", state.descends ? "descending" : "ascending");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = headers[place].classList.contains("number")
    ? (one, other) => one.dataset.value - other.dataset.value
    : (one, other) => collator.compare(one.textContent, other.textContent);
  const sign = state.descends ? -1 : 1;
  const sorted = [...ruleRows].sort((one, other) => sign * compare(one.cells[place], other.cells[place]));
  sorted[0].parentNode.append(...sorted);
}

const squeezed = (text) => text.toLowerCase().replace(/\s+/g, "");

function hasPhrase(text, phrase) {
  const followers = text.split(phrase).slice(1);
  // "> 6" is not in "> 60" or "> 6.5".
  return !phrase || followers.some((rest) => !(/[<=>]-?[\d.]+$/.test(phrase) && /^\.?\d/.test(rest)));
}

// A group is searched by its first list only: with the other side's too, any value would find it.
function searchedText(row) {
  const words = row.querySelector(".words").cloneNode(true);
  words.querySelectorAll(".values + .values").forEach((list) => list.remove());
  return squeezed(words.textContent);
}
const searched = new Map(ruleRows.map((row) => [row, searchedText(row)]));

// Opens the lists in which alone a phrase occurs, so that the reader sees why a rule was kept.
function revealValues(phrases) {
  for (const group of all("#rules .group")) {
    const [brief, list] = [...group.children].map((part) => squeezed(part.textContent));
    group.open = phrases.some((phrase) => hasPhrase(list, phrase) && !hasPhrase(brief, phrase));
  }
}

const typedPhrases = () => state.phrase.split(/\sand\s/i).map(squeezed);

function filterRules() {
  byId("filter").value = state.phrase;
  byId("class").value = state.predicted;
  const phrases = typedPhrases();
  const matching = new Set(
    ruleRows.filter((row) => {
      const text = searched.get(row);
      return ["", row.dataset.class].includes(state.predicted) && phrases.every((one) => hasPhrase(text, one));
    }),
  );
  const linked = ruleRows.find((row) => `#${row.id}` === location.hash);
  ruleRows.forEach((row) => (row.hidden = !matching.has(row) && row !== linked));
  byId("shown").textContent = [
    `Showing ${matching.size} of ${ruleRows.length} rules`,
    state.phrase.trim() && `with "${state.phrase.trim()}"`,
    state.predicted && `that predict "${byId("class").selectedOptions[0].text}"`,
    linked && !matching.has(linked) && "and the rule that you followed",
  ].filter(Boolean).join(" ");
}

function enableTree() {
  byId("expand").addEventListener("click", () => change({ open: branches.map(() => true) }));
  byId("collapse").addEventListener("click", () => change({ open: branches.map((_, place) => place === 0) }));
  branches.forEach((branch, place) =>
    branch.firstElementChild.addEventListener("click", (event) => {
      if (event.target.closest(".group")) return;
      state.open[place] = !branch.open;
      remember();
    }),
  );
  // A click on an opened list, as to select a value, must not fold the branch around it.
  all("#tree .values").forEach((list) => list.addEventListener("click", (event) => event.preventDefault()));
  leafLinks.forEach((link, place) => link.addEventListener("click", () => change({ followed: place })));
  all("nav a").forEach((link) => link.addEventListener("click", () => change({ followed: null })));
  addEventListener("hashchange", () => {
    change({});
    (byId(location.hash.slice(1)) ?? leafLinks[state.followed])?.focus();
  });
  // Paper cannot be unfolded.
  addEventListener("beforeprint", () => branches.forEach((branch) => (branch.open = true)));
  addEventListener("afterprint", render);
}

function enableRules() {
  byId("filter").addEventListener("input", (event) => {
    change({ phrase: event.target.value });
    revealValues(typedPhrases());
  });
  revealValues(typedPhrases());
  byId("class").addEventListener("change", (event) => change({ predicted: event.target.value }));
  headers.forEach((header, place) =>
    header.addEventListener("click", () => {
      // Of a figure, the greatest are the interesting ones.
      const isFigure = header.classList.contains("number") && place < headers.length - 1;
      change({ sortedBy: place, descends: state.sortedBy === place ? !state.descends : isFigure });
    }),
  );
}

// In an ordered set a rule's rows match no earlier rule. Written out for all, that would fill the file.
function sqlOf(button) {
  const own = (one) => JSON.parse(one.dataset.copy);
  const place = button.closest("[data-ordered]") ? ruleRows.indexOf(button.closest("tr")) : 0;
  if (!place) return own(button);
  const earlier = ruleRows.slice(0, place).map((row) => `(${own(row.querySelector("[data-copy]"))})`);
  const left = `NOT COALESCE(${earlier.join(" OR ")}, FALSE)`;
  return place === ruleRows.length - 1 ? left : `${own(button)} AND ${left}`;
}

function enableCopying(button) {
  const shown = button.previousElementSibling;
  const code = shown.querySelector("code");
  const fill = () => (code.textContent ||= sqlOf(button));
  shown.addEventListener("toggle", fill);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(sqlOf(button));
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy SQL"), COPIED_SHOWN_MS);
    } catch {
      // Browsers keep the clipboard from a page served over plain HTTP, so leave it to the reader.
      fill();
      shown.open = true;
      getSelection().selectAllChildren(code);
    }
  });
}

if (byId("tree")) enableTree();
if (byId("rules")) enableRules();
all("[data-copy]").forEach(enableCopying);
document.body.classList.add("has-script");
render();
