// The feature table: choosing a feature, searching, sorting, and showing a part at a time.
const byId = (id) => document.getElementById(id);
const { names, features } = JSON.parse(byId("results").textContent);
const folded = names.map((name) => name.toLowerCase());
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const headers = [...byId("pairs").tHead.rows[0].cells];
const tabs = [...byId("tabs").children];
const [PAIR, PROBABILITY, SIZE, ERROR] = [0, 1, 2, 3];
const FIRST_ROWS = 15;
const view = { feature: features[0], column: PROBABILITY, rising: false, rows: FIRST_ROWS };

const sizeOf = (row) => Math.abs(row[4] ?? 0);
const ORDERS = {
  [PAIR]: (a, b) => byName(names[a[0]], names[b[0]]) || byName(names[a[1]], names[b[1]]),
  [PROBABILITY]: (a, b) => a[2].toFixed(3) - b[2].toFixed(3) || sizeOf(a) - sizeOf(b),
  [SIZE]: (a, b) => sizeOf(a) - sizeOf(b),
  [ERROR]: (a, b) => a[3] - b[3],
};

// Each word must be one of a row's names or, if no name is that word, a part of one.
function matching(typed) {
  const tests = (folded.includes(typed) ? [typed] : typed.split(/\s+/)).map((word) =>
    folded.includes(word) ? (name) => name === word : (name) => name.includes(word),
  );
  return view.feature.rows.filter(([first, second]) =>
    tests.every((test) => test(folded[first]) || test(folded[second])),
  );
}

function pick(first, second) {
  [byId("variable").value, byId("partner").value] = [first, second];
  byId("variable").dispatchEvent(new Event("change"));
  byId("picked").scrollIntoView({ block: "nearest" });
}

function rowOf([first, second, probability, error, size, arrow]) {
  const row = document.createElement("tr");
  const add = (textContent, className = "") =>
    Object.assign(row.insertCell(), { textContent, className });
  const textContent = `${names[first]} ${arrow ? "→" : view.feature.mark} ${names[second]}`;
  add("").append(Object.assign(document.createElement("button"), { textContent }));
  row.addEventListener("click", () => pick(first, second));
  const bar = Object.assign(document.createElement("span"), { className: "bar" });
  bar.style.width = `${60 * probability}%`;
  add(probability.toFixed(3)).append(bar);
  add(size ?? "", "number").hidden = headers[SIZE].hidden;
  add(error?.toFixed(4) ?? "–", "number");
  return row;
}

function draw() {
  const { feature } = view;
  const isLinks = feature.name === "link";
  if (view.column === SIZE && !isLinks) Object.assign(view, { column: PROBABILITY, rising: false });
  const typed = byId("search").value.trim().toLowerCase();
  const least = isLinks && !typed ? Math.min(Number(byId("threshold").value), 0.995) : 0;
  const rows = matching(typed).filter((row) => row[2] >= least);
  rows.sort((a, b) => ORDERS[view.column](a, b) * (view.rising ? 1 : -1));
  const shown = rows.slice(0, view.rows);
  headers[SIZE].hidden = byId("sizes").hidden = !isLinks;
  byId("pairs").tBodies[0].replaceChildren(...shown.map(rowOf));
  headers.forEach((header, column) => {
    header.ariaSort = column !== view.column ? null : view.rising ? "ascending" : "descending";
  });
  for (const tab of tabs) tab.ariaPressed = tab.dataset.feature === feature.name;
  byId("meaning").textContent = feature.meaning;
  const count = (number) => number.toLocaleString("en");
  const left = least > feature.cut ? 0 : feature.pairs - feature.rows.length;
  byId("count").textContent =
    `${count(shown.length)} of ${count(rows.length)} pairs` +
    (least ? " at the figure's threshold. A search finds the others too." : ".") +
    (left ? ` This page leaves out ${count(left)} more, none above ${feature.cut}.` : "");
  byId("more").style.visibility = shown.length < rows.length ? "" : "hidden";
}

function change(changes) {
  Object.assign(view, changes);
  draw();
}

tabs.forEach((tab, at) => tab.addEventListener("click", () => change({ feature: features[at] })));
headers.forEach((header, column) =>
  header.addEventListener("click", () =>
    change({ column, rising: column === view.column ? !view.rising : column === PAIR }),
  ),
);
for (const id of ["search", "threshold"]) byId(id).addEventListener("input", draw);
byId("more").addEventListener("click", () => change({ rows: view.rows * 4 }));
draw();
