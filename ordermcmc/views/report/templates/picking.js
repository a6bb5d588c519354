// What is known of the picked variable, or of the picked pair.
const byId = (id) => document.getElementById(id);
const { names, features, effects, curves } = JSON.parse(byId("results").textContent);
const [first, second] = ["variable", "partner"].map(byId);
const rowsOf = Object.fromEntries(features.map(({ name, rows }) => [name, rows]));
const [LEAST_LISTED, MOST_LISTED] = [0.1, 12];
const isPair = (a, b) => (row) => row[0] === a && row[1] === b;
const isEitherWay = (a, b) => (row) => isPair(a, b)(row) || isPair(b, a)(row);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function relatives(variable) {
  const links = rowsOf.link.filter(([a, b]) => a === variable || b === variable);
  const lists = {
    Parents: links.filter(([, target, , , , arrow]) => arrow && target === variable),
    Children: links.filter(([source, , , , , arrow]) => arrow && source === variable),
    "Direction open": links.filter(([, , , , , arrow]) => !arrow),
    Ancestors: rowsOf.path.filter(([, target]) => target === variable),
  };
  const list = element("dl");
  for (const [title, all] of Object.entries(lists)) {
    const rows = all.filter((row) => row[2] >= LEAST_LISTED);
    const named = rows.slice(0, MOST_LISTED).map(([a, b, probability, , size]) => {
      const name = names[a === variable ? b : a];
      return `${name} (${probability.toFixed(2)}${size ? `, size ${size}` : ""})`;
    });
    if (rows.length > MOST_LISTED) named.push(`and ${rows.length - MOST_LISTED} more`);
    list.append(element("dt", title), element("dd", named.join(", ") || "none"));
  }
  return [element("h3", `${names[variable]}: relatives, with their probabilities`), list];
}

// Two to five round values within the range.
function ticks(low, high) {
  const span = high - low || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 2));
  const step = unit * [5, 2, 1].find((times) => times === 1 || times * unit <= span / 2);
  const [from, to] = [Math.ceil(low / step), Math.floor(high / step)];
  return Array.from({ length: to - from + 1 }, (_, at) => (from + at) * step);
}

function chart({ source, measure, places, seen, errors, adjusted, knots, fitted }) {
  const [left, right, top, bottom] = [60, 350, 24, 170];
  const isLabelled = typeof places[0] === "string";
  const xs = isLabelled ? [...places.keys()] : places;
  const ends = adjusted.flatMap((y, at) => [y - 2 * errors[at], y + 2 * errors[at]]);
  const ys = [...ends, ...seen, ...fitted];
  const [low, high] = [Math.min(...ys), Math.max(...ys)];
  const x = (value) => left + 14 + ((right - left - 28) * (value - xs[0])) / (xs.at(-1) - xs[0]);
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low || 1);
  const isTilted = isLabelled && places.join("").length > 36;
  const height = isTilted ? 270 : 210;
  const svg = shape("svg", { id: "curve", viewBox: `0 0 360 ${height}`, "font-size": 11 });
  for (const value of ticks(low, high)) {
    svg.append(
      shape("path", { d: `M${left} ${y(value)}H${right}`, stroke: "#dfe5ea" }),
      shape("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, +value.toPrecision(9)),
    );
  }
  const points = fitted.map((mean, at) => `${x(isLabelled ? at : knots[at])},${y(mean)}`).join(" ");
  svg.append(shape("polyline", { points, fill: "none", stroke: "#0072b2", "stroke-width": 2 }));
  adjusted.forEach((mean, at) => {
    const cx = x(xs[at]);
    const bar = `M${cx} ${y(mean - 2 * errors[at])}V${y(mean + 2 * errors[at])}`;
    svg.append(
      shape("circle", { cx, cy: y(seen[at]), r: 3, fill: "none", stroke: "#98a6b3" }),
      shape("path", { d: bar, stroke: "#566573" }),
      shape("circle", { class: "mean", cx, cy: y(mean), r: 3, fill: "#566573" }),
    );
  });
  const marks = isLabelled ? [...places.keys()] : ticks(xs[0], xs.at(-1));
  for (const mark of marks) {
    const transform = `translate(${x(mark)} ${bottom + 16}) rotate(${isTilted ? -50 : 0})`;
    const label = isLabelled ? places[mark].slice(0, 16) : +mark.toPrecision(9);
    svg.append(shape("text", { transform, "text-anchor": isTilted ? "end" : "middle" }, label));
  }
  const title = { "font-weight": "bold" };
  svg.append(
    shape("text", { ...title, y: 11 }, measure),
    shape("text", { ...title, x: 200, y: height - 5, "text-anchor": "middle" }, names[source]),
  );
  const note = element(
    "p",
    (fitted.length ? "Line: the model's fit, given the other parents. " : "") +
      "Dots: the table's means, adjusted for the other parents, ± 2 standard errors for " +
      "independent rows. Rings: the means as they stand.",
  );
  return [svg, Object.assign(note, { className: "quiet" })];
}

function pair(a, b) {
  const chance = (row) => row?.[2].toFixed(2) ?? "near 0";
  const link = rowsOf.link.find(isEitherWay(a, b));
  const paths = [[a, b], [b, a]].map(
    ([from, to]) => `from ${names[from]}: ${chance(rowsOf.path.find(isPair(from, to)))}`,
  );
  const size = link?.[4] ? `, size ${link[4]}` : "";
  const own = effects.filter(isEitherWay(a, b)).map(([, , sentence]) => sentence);
  const told = own.length ? own : ["This page holds no total effect of this pair. Use ordermcmc effect."];
  const curve = curves.find(({ source, target }) => isEitherWay(a, b)([source, target]));
  return [
    element("h3", `${names[a]} and ${names[b]}`),
    element("p", `Probability of a link: ${chance(link)}${size}. Of a path ${paths.join("; ")}.`),
    ...told.map((sentence) => element("p", sentence)),
    ...(curve ? chart(curve) : []),
  ];
}

function draw() {
  second.hidden = first.value === "";
  if (second.hidden || second.value === first.value) second.value = "";
  const [a, b] = [first, second].map((picker) => Number(picker.value));
  const parts = second.hidden ? [] : second.value === "" ? relatives(a) : pair(a, b);
  byId("picked").replaceChildren(...parts);
  byId("picked").hidden = second.hidden;
}

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
for (const picker of [first, second]) {
  for (const number of [...names.keys()].sort((a, b) => byName(names[a], names[b]))) {
    picker.add(new Option(names[number], number));
  }
  picker.addEventListener("change", draw);
}
