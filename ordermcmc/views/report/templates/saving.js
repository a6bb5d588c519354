// Saving a figure as it is shown, and copying text.
const sheet = byId("sheet");
const LEGEND_WIDTH = 520;

function copyOfFigure(name) {
  const shown = document.querySelector(`[data-figure=${name}] > :not([hidden]) svg`);
  const copy = shown.cloneNode(true);
  const unseen = shown.closest(".alone") ? ".below, .faded" : ".below";
  for (const part of copy.querySelectorAll(unseen)) part.remove();
  for (const part of copy.querySelectorAll(".faded")) part.setAttribute("opacity", 0.15);
  const legend = shown.closest(".view").parentElement.querySelector(".legend");
  return legend ? withLegend(copy, legend) : copy;
}

// The legend's keys in rows under the figure, and then its sentences.
function withLegend(figure, legend) {
  const width = Math.max(figure.getAttribute("width"), LEGEND_WIDTH);
  const whole = shape("svg", { width, "font-family": figure.getAttribute("font-family") });
  const key = shape("g", { class: "key", "font-size": 12 });
  let [x, y] = [10, Number(figure.getAttribute("height"))];
  for (const entry of legend.querySelectorAll("svg")) {
    const own = Number(entry.getAttribute("width"));
    if (x + own > width) [x, y] = [10, y + 20];
    key.appendChild(shape("g", { transform: `translate(${x} ${y})` })).append(entry.cloneNode(true));
    x += own + 12;
  }
  y += 18;
  for (const { textContent, className } of legend.querySelectorAll("p")) {
    const look = className === "caveat" ? { fill: "#a84400", "font-weight": "bold" } : {};
    key.append(shape("text", { x: 10, y: (y += 17), ...look }, textContent));
  }
  whole.setAttribute("height", y + 10);
  whole.setAttribute("viewBox", `0 0 ${width} ${y + 10}`);
  whole.append(figure, key);
  return whole;
}

function save(name) {
  download(`${name}.svg`, new XMLSerializer().serializeToString(copyOfFigure(name)), "image/svg+xml");
}

// The figure alone, on a page of its own size.
function printAlone(name) {
  const figure = copyOfFigure(name);
  const size = ["width", "height"].map((side) => `${Math.ceil(figure.getAttribute(side)) + 1}px`);
  const page = document.createElement("style");
  page.textContent = `@page { size: ${size.join(" ")}; margin: 0 }`;
  sheet.replaceChildren(page, figure);
  window.print();
}

// The text stays selected, for browsers that give a local file no clipboard.
async function copyText(id, button) {
  const text = byId(id);
  getSelection().selectAllChildren(text);
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

window.addEventListener("afterprint", () => sheet.replaceChildren());
for (const [key, action] of Object.entries({ save, print: printAlone, copy: copyText })) {
  for (const button of document.querySelectorAll(`[data-${key}]`)) {
    button.addEventListener("click", () => action(button.dataset[key], button));
  }
}
