// The threshold slider, and picking out one variable's links.
const byId = (id) => document.getElementById(id);
const { names } = JSON.parse(byId("results").textContent);
const [slider, picker, fit] = ["threshold", "variable", "fit"].map(byId);
const frame = document.querySelector("[data-figure=network]");
const stages = [...frame.querySelectorAll(".stage")];
const [SMALLEST_SCALE, READABLE_SCALE] = [0.45, 0.75];

function draw() {
  const least = Number(slider.value);
  const stage = stages.find((each) => Number(each.dataset.least) <= least);
  for (const each of stages) each.hidden = each !== stage;
  const near = new Set([picker.value]);
  let shown = 0;
  let expectedFalse = 0;
  for (const link of stage.querySelectorAll(".link")) {
    const strength = Number(link.dataset.strength);
    const ends = link.dataset.ends.split(" ");
    const picked = ends.includes(picker.value);
    link.classList.toggle("faded", picker.value !== "" && !picked);
    // At the top of the slider, what rounds to 1.00 stays.
    if (link.classList.toggle("below", strength < Math.min(least, 0.995))) continue;
    shown += 1;
    expectedFalse += 1 - strength;
    if (picked) for (const end of ends) near.add(end);
  }
  for (const node of stage.querySelectorAll(".node")) {
    node.classList.toggle("picked", node.dataset.number === picker.value);
    node.classList.toggle("faded", picker.value !== "" && !near.has(node.dataset.number));
  }
  byId("least").value = least.toFixed(2);
  byId("cyclic").hidden = !stage.querySelector(".cyclic:not(.below)");
  byId("tally").textContent =
    `${shown} link${shown === 1 ? "" : "s"}; expected to be false: ${expectedFalse.toFixed(1)}`;
  byId("fitting").hidden = scaleToFit(stage) >= 1;
  frame.classList.toggle("actual", !fit.checked);
}

function scaleToFit(stage) {
  return stage.clientWidth / stage.querySelector("svg").getAttribute("width");
}

function centreOn(element) {
  const [inner, outer] = [element, frame].map((each) => each.getBoundingClientRect());
  frame.scrollBy(
    inner.x + inner.width / 2 - outer.x - outer.width / 2,
    inner.y + inner.height / 2 - outer.y - outer.height / 2,
  );
}

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
for (const number of [...names.keys()].sort((a, b) => byName(names[a], names[b]))) {
  picker.add(new Option(names[number], number));
}
picker.addEventListener("change", () => {
  if (scaleToFit(stages.find((stage) => !stage.hidden)) < READABLE_SCALE) fit.checked = false;
  draw();
  const picked = frame.querySelector(".stage:not([hidden]) .picked");
  if (picked) centreOn(picked);
});
frame.addEventListener("click", ({ target }) => {
  const number = target.closest(".node")?.dataset.number ?? "";
  picker.value = number === picker.value ? "" : number;
  draw();
});
slider.addEventListener("input", draw);
fit.addEventListener("change", draw);
window.addEventListener("resize", draw);
fit.checked = scaleToFit(stages[0]) >= SMALLEST_SCALE;
draw();
if (!fit.checked) centreOn(stages[0].querySelector("svg"));
