// The figure: its threshold and layout, and the links of what is picked.
const frame = document.querySelector("[data-figure=network]");
const stages = [...frame.querySelectorAll(".stage")];
const floor = Math.min(...stages.map((stage) => Number(stage.dataset.least)));
const fit = byId("fit");
const LEGIBLE_SCALE = 0.75;
const shownStage = () => stages.find((stage) => !stage.hidden);
let lastShown = "";

function draw() {
  const least = Math.max(state.threshold, floor);
  const serving = stages.filter((each) => Number(each.dataset.least) <= least);
  const stage = serving.find((each) => each.dataset.layout === state.layout) ?? serving[0];
  for (const each of stages) each.hidden = each !== stage;
  for (const option of byId("layout").options) {
    option.disabled = !serving.some((each) => each.dataset.layout === option.value);
  }
  byId("layout").value = stage.dataset.layout;
  const [joined, near] = [new Set(), new Set(state.picked)];
  const tally = { links: 0, lagged: 0, expectedFalse: 0 };
  for (const link of stage.querySelectorAll(".link")) {
    const strength = Number(link.dataset.strength);
    const ends = link.dataset.ends.split(" ").map(Number);
    const isPicked = state.picked.every((number) => ends.some((end) => present[end] === number));
    link.classList.toggle("faded", !isPicked);
    if (link.classList.toggle("below", strength < least)) continue;
    tally.links += 1;
    tally.lagged += isPast(ends[0]);
    tally.expectedFalse += 1 - strength;
    for (const end of ends) joined.add(end);
    if (isPicked) for (const end of ends) near.add(end);
  }
  for (const node of stage.querySelectorAll(".node")) {
    const number = Number(node.dataset.number);
    node.classList.toggle("picked", state.picked.includes(number));
    node.classList.toggle("faded", state.picked.length > 0 && !near.has(number));
    node.classList.toggle("below", isPast(number) && !joined.has(number));
  }
  byId("least").textContent = state.threshold.toFixed(2);
  for (const output of frame.querySelectorAll(".least")) output.textContent = least.toFixed(2);
  byId("floor").hidden = state.threshold >= floor;
  byId("tally").textContent =
    counted(tally.links, "link") +
    (tally.lagged ? `, ${tally.lagged} of them from the past` : "") +
    `; expected to be false: ${tally.expectedFalse.toFixed(1)}`;
  byId("alone").parentElement.hidden = !state.picked.length;
  frame.classList.toggle("alone", state.alone);
  crop(stage.querySelector("svg"), state.alone && state.picked.length);
  frame.classList.toggle("actual", !fit.checked);
  const shown = `${stages.indexOf(stage)} ${state.picked} ${state.alone}`;
  if (shown !== lastShown) reveal();
  lastShown = shown;
}

// Close in on the parts that are shown, or go back to the whole figure.
function crop(svg, isCropped) {
  svg.dataset.whole ??= svg.getAttribute("viewBox");
  const { x, y, width, height } = svg.getBBox();
  const box = isCropped ? [x - 10, y - 10, width + 20, height + 20] : svg.dataset.whole.split(" ");
  svg.setAttribute("viewBox", box.join(" "));
  svg.setAttribute("width", box[2]);
  svg.setAttribute("height", box[3]);
}

// Labels must be legible on a phone, and wherever something is picked. Then scroll to it.
function reveal() {
  const svg = shownStage().querySelector("svg");
  const isTiny = svg.getScreenCTM().a < LEGIBLE_SCALE;
  if (isTiny && (state.picked.length || matchMedia("(max-width: 600px)").matches)) {
    fit.checked = false;
    frame.classList.add("actual");
  }
  const view = svg.parentElement;
  const node = svg.querySelector(`.node[data-number="${state.picked[0]}"]`) ?? svg;
  const [inner, outer] = [node, view].map((part) => part.getBoundingClientRect());
  view.scrollBy(
    inner.x + inner.width / 2 - outer.x - outer.width / 2,
    inner.y + inner.height / 2 - outer.y - outer.height / 2,
  );
}

frame.addEventListener("click", ({ target }) => {
  const parts = target.closest(".link")?.dataset.ends ?? target.closest(".node")?.dataset.number;
  pick(parts === undefined || parts === String(state.picked) ? [] : parts.split(" ").map(Number));
});
follow("layout", "layout");
follow("alone", "alone", (box) => box.checked);
fit.addEventListener("change", draw);
views.push(draw);
