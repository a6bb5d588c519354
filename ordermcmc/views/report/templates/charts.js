// A link's curve, and survival curves.
const GREY = "#566573";

// Three to seven round values within the range.
function ticks(low, high) {
  const span = high - low || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 3));
  const step = unit * [5, 2, 1].find((times) => times === 1 || times * unit <= span / 3);
  const [from, to] = [Math.ceil(low / step), Math.floor(high / step)];
  return Array.from({ length: to - from + 1 }, (_, at) => +((from + at) * step).toPrecision(9));
}

// An empty chart, and its two scales. With `labels`, the places across are 0, 1, 2 and so on.
function axes({ across: [first, last], up: [low, high], xTitle, yTitle, labels }) {
  const [width, left, right, top, bottom] = [360, 50, 350, 24, 190];
  const x = (value) => left + 14 + ((right - left - 28) * (value - first)) / (last - first);
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low || 1);
  const isTilted = labels?.join("").length > 36;
  const height = bottom + (isTilted ? 100 : 40);
  const font = { "font-size": 11, "font-family": "Helvetica, Arial, sans-serif", fill: "#1c2733" };
  const svg = shape("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, width, height, ...font });
  for (const value of ticks(low, high)) {
    svg.append(
      shape("path", { d: `M${left} ${y(value)}H${right}`, stroke: "#dfe5ea" }),
      shape("text", { class: "tick", x: left - 5, y: y(value) + 4, "text-anchor": "end" }, value),
    );
  }
  for (const mark of labels?.keys() ?? ticks(first, last)) {
    const transform = `translate(${x(mark)} ${bottom + 16}) rotate(${isTilted ? -50 : 0})`;
    const label = labels ? labels[mark].slice(0, 16) : mark;
    svg.append(shape("text", { transform, "text-anchor": isTilted ? "end" : "middle" }, label));
  }
  svg.append(
    shape("text", { "font-weight": "bold", y: 11 }, yTitle),
    shape("text", { "font-weight": "bold", x: 200, y: height - 5, "text-anchor": "middle" }, xTitle),
  );
  return { svg, x, y };
}

function linkChart({ source, measure, isShare, places, seen, errors, adjusted, knots, fitted }) {
  const labels = typeof places[0] === "string" ? places : undefined;
  const xs = labels ? [...places.keys()] : places;
  const possible = (value) => (isShare ? Math.min(Math.max(value, 0), 1) : value);
  const bars = adjusted.map((mean, at) => [-2, 0, 2].map((k) => possible(mean + k * errors[at])));
  const ys = [...bars.flat(), ...seen, ...fitted];
  const [across, up] = [[xs[0], xs.at(-1)], [Math.min(...ys), Math.max(...ys)]];
  const { svg, x, y } = axes({ across, up, labels, xTitle: names[source], yTitle: measure });
  svg.id = "curve";
  const points = fitted.map((mean, at) => `${x(labels ? at : knots[at])},${y(mean)}`).join(" ");
  svg.append(shape("polyline", { points, fill: "none", stroke: "#0072b2", "stroke-width": 2 }));
  bars.forEach(([lower, mean, upper], at) => {
    const cx = x(xs[at]);
    svg.append(
      shape("circle", { cx, cy: y(seen[at]), r: 3, fill: "none", stroke: "#98a6b3" }),
      shape("path", { class: "error", d: `M${cx} ${y(lower)}V${y(upper)}`, stroke: GREY }),
      shape("circle", { class: "mean", cx, cy: y(mean), r: 3, fill: GREY }),
    );
  });
  const note =
    (fitted.length ? "Line: the model's fit, given the other parents. " : "") +
    "Dots: the table's means, adjusted for the other parents, ± 2 standard errors for " +
    `independent rows${isShare ? ", and cut off at 0 and 1" : ""}. Rings: the unadjusted means.`;
  return [svg, element("p", { className: "quiet" }, note)];
}

function survivalChart({ target, measure, curves }) {
  const across = [0, curves[0].time.at(-1)];
  const { svg, x, y } = axes({ across, up: [0, 1], xTitle: target, yTitle: measure });
  for (const { time, mean, lower, upper, colour } of curves) {
    const along = (values) => values.map((value, at) => `${x(time[at])},${y(value)}`);
    const band = [...along(lower), ...along(upper).reverse()].join(" ");
    svg.append(
      shape("polygon", { points: band, fill: colour, opacity: 0.13 }),
      shape("polyline", { points: along(mean).join(" "), fill: "none", stroke: colour, "stroke-width": 1.6 }),
    );
  }
  return svg;
}

document.querySelectorAll("#survival .view").forEach((view, at) => view.append(survivalChart(results.survival[at])));
