// The feature table: choosing a feature, searching, sorting, and showing a part at a time.
const byId = (id) => document.getElementById(id);
const { names, features } = JSON.parse(byId("results").textContent);
const folded = names.map((name) => name.toLowerCase());
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const headers = [...byId("pairs").tHead.rows[0].cells];
const tabs = [...byId("tabs").children];
const [SECOND, PROBABILITY, DIRECTION] = [1, 2, 4];
const FIRST_ROWS = 15;
const view = { feature: features[0], column: PROBABILITY, rising: false, rows: FIRST_ROWS };

// A row matches if each word typed is in one of its two names.
function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return view.feature.rows.filter(([first, second]) =>
    words.every((word) => folded[first].includes(word) || folded[second].includes(word)),
  );
}

function compare(one, other) {
  const [a, b] = [one[view.column], other[view.column]];
  return (view.column <= SECOND ? byName(names[a], names[b]) : a - b) * (view.rising ? 1 : -1);
}

function rowOf([first, second, probability, error, direction]) {
  const row = document.createElement("tr");
  const add = (textContent, className = "") =>
    Object.assign(row.insertCell(), { textContent, className });
  add(names[first]);
  add(names[second]);
  const bar = Object.assign(document.createElement("span"), { className: "bar" });
  bar.style.width = `${60 * probability}%`;
  add(probability.toFixed(3)).append(bar);
  add(error?.toFixed(4) ?? "–", "number");
  if (direction !== undefined) add(direction?.toFixed(3) ?? "–", "number");
  return row;
}

function draw() {
  const { feature } = view;
  const hasDirection = feature.name === "link";
  if (view.column === DIRECTION && !hasDirection) {
    Object.assign(view, { column: PROBABILITY, rising: false });
  }
  const rows = matching().sort(compare);
  const shown = rows.slice(0, view.rows);
  byId("pairs").tBodies[0].replaceChildren(...shown.map(rowOf));
  headers[DIRECTION].hidden = !hasDirection;
  headers.forEach((header, column) => {
    header.ariaSort = column !== view.column ? null : view.rising ? "ascending" : "descending";
  });
  for (const tab of tabs) tab.ariaPressed = tab.dataset.feature === feature.name;
  const direction = " Direction is the probability that it leads from the first, if it is there.";
  byId("meaning").textContent = feature.meaning + (hasDirection ? direction : "");
  const count = (number) => number.toLocaleString("en");
  const left = feature.pairs - feature.rows.length;
  byId("count").textContent =
    `${count(shown.length)} of ${count(rows.length)} pairs.` +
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
    change({ column, rising: column === view.column ? !view.rising : column <= SECOND }),
  ),
);
byId("search").addEventListener("input", draw);
byId("more").addEventListener("click", () => change({ rows: view.rows * 4 }));
draw();
