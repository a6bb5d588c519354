// The feature table: choosing a feature, searching, sorting, and showing a part at a time.
const folded = names.map((name) => name.toLowerCase());
const headers = [...byId("pairs").tHead.rows[0].cells];
const tabs = [...byId("tabs").children];
const [PAIR, PROBABILITY, SIZE, ERROR] = [0, 1, 2, 3];
const FIRST_ROWS = 15;
const MARKS = /\s*(?:→|—|->|--)\s*|\s+(?:to|and)\s+/g;
const view = { column: PROBABILITY, rising: false, rows: FIRST_ROWS, isPrinting: false };

const sizeOf = (row) => Math.abs(row[4] ?? 0);
const ORDERS = {
  [PAIR]: (a, b) => byName(names[a[0]], names[b[0]]) || byName(names[a[1]], names[b[1]]),
  [PROBABILITY]: (a, b) => a[2].toFixed(3) - b[2].toFixed(3) || sizeOf(a) - sizeOf(b),
  [SIZE]: (a, b) => sizeOf(a) - sizeOf(b),
  [ERROR]: (a, b) => a[3] - b[3],
};

// One name, two names with a mark between them as any table prints it, or else words.
function termsOf(typed) {
  const splits = [...typed.matchAll(MARKS)].map(({ 0: mark, index }) => [
    typed.slice(0, index),
    typed.slice(index + mark.length),
  ]);
  const whole = [[typed], ...splits].find((terms) => terms.every((term) => folded.includes(term)));
  return whole ?? typed.replaceAll(MARKS, " ").split(/\s+/);
}

// Each term must be one of a row's names or, if no name is that term, a part of one.
function matching(rows, typed) {
  const tests = termsOf(typed).map((term) =>
    folded.includes(term)
      ? (number) => folded[number] === term || folded[present[number]] === term
      : (number) => folded[number].includes(term),
  );
  return rows.filter(([first, second]) => tests.every((test) => test(first) || test(second)));
}

function rowOf(row, { mark }) {
  const [first, second, probability, error, size] = row;
  const bar = element("span", { className: "bar" });
  bar.style.width = `${60 * probability}%`;
  const onclick = () => {
    pick([first, second]);
    const panel = byId("picked");
    panel.focus({ preventScroll: true });
    panel.scrollIntoView({ block: panel.offsetHeight < 0.8 * innerHeight ? "nearest" : "start" });
  };
  return element(
    "tr",
    { onclick },
    element("td", {}, element("button", {}, pairText(row, mark))),
    element("td", {}, probability.toFixed(3), bar),
    element("td", { className: "number", hidden: headers[SIZE].hidden }, size ?? ""),
    element("td", { className: "number" }, error?.toFixed(4) ?? "–"),
  );
}

function draw() {
  const feature = featureNamed[state.feature];
  const isLinks = feature.name === "link";
  if (view.column === SIZE && !isLinks) Object.assign(view, { column: PROBABILITY, rising: false });
  const typed = state.search.trim().toLowerCase();
  const least = typed ? 0 : state.threshold;
  const rows = matching(feature.rows, typed).filter((row) => row[2] >= least);
  rows.sort((a, b) => ORDERS[view.column](a, b) * (view.rising ? 1 : -1));
  const shown = view.isPrinting ? rows : rows.slice(0, view.rows);
  headers[SIZE].hidden = byId("sizes").hidden = !isLinks;
  byId("pairs").tBodies[0].replaceChildren(...shown.map((row) => rowOf(row, feature)));
  headers.forEach((header, column) => {
    header.ariaSort = column !== view.column ? null : view.rising ? "ascending" : "descending";
  });
  for (const tab of tabs) tab.ariaPressed = tab.dataset.feature === feature.name;
  byId("meaning").textContent = feature.meaning;
  const left = least > feature.cut ? 0 : feature.pairs - feature.rows.length;
  byId("count").textContent =
    `${shown.length.toLocaleString("en")} of ${counted(rows.length, "pair")} ` +
    (typed ? "that match, whatever the threshold." : `of probability ${least.toFixed(2)} or more.`) +
    (left ? ` This page leaves out ${counted(left, "more pair")}, none above ${feature.cut}.` : "");
  byId("more").style.visibility = shown.length < rows.length ? "" : "hidden";
}

function show(changes) {
  Object.assign(view, changes);
  draw();
}

for (const tab of tabs) tab.addEventListener("click", () => change({ feature: tab.dataset.feature }));
headers.forEach((header, column) =>
  header.addEventListener("click", () =>
    show({ column, rising: column === view.column ? !view.rising : column === PAIR }),
  ),
);
byId("more").addEventListener("click", () => show({ rows: view.rows * 4 }));
addEventListener("beforeprint", () => show({ isPrinting: true }));
addEventListener("afterprint", () => show({ isPrinting: false }));
follow("search", "search");
views.push(draw);
