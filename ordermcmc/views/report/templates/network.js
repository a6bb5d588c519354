// The figure: its threshold and layout, and the links of what is picked.
const byId = (id) => document.getElementById(id);
const controls = ["threshold", "layout", "variable", "partner", "alone", "fit"].map(byId);
const [slider, layout, picker, partner, alone, fit] = controls;
const frame = document.querySelector("[data-figure=network]");
const stages = [...frame.querySelectorAll(".stage")];

function draw() {
  const least = Number(slider.value);
  const serving = stages.filter((each) => Number(each.dataset.least) <= least);
  const stage = serving.find((each) => each.dataset.layout === layout.value) ?? serving[0];
  for (const each of stages) each.hidden = each !== stage;
  const chosen = [picker.value, partner.value].filter((number) => number !== "");
  const near = new Set(chosen);
  let shown = 0;
  let expectedFalse = 0;
  for (const link of stage.querySelectorAll(".link")) {
    const strength = Number(link.dataset.strength);
    const ends = link.dataset.ends.split(" ");
    const picked = chosen.every((number) => ends.includes(number));
    link.classList.toggle("faded", !picked);
    // At the top of the slider, what rounds to 1.00 stays.
    if (link.classList.toggle("below", strength < Math.min(least, 0.995))) continue;
    shown += 1;
    expectedFalse += 1 - strength;
    if (picked) for (const end of ends) near.add(end);
  }
  for (const node of stage.querySelectorAll(".node")) {
    node.classList.toggle("picked", chosen.includes(node.dataset.number));
    node.classList.toggle("faded", chosen.length > 0 && !near.has(node.dataset.number));
  }
  for (const output of [byId("least"), ...frame.querySelectorAll(".least")]) {
    output.textContent = least.toFixed(2);
  }
  byId("tally").textContent =
    `${shown} link${shown === 1 ? "" : "s"}; expected to be false: ${expectedFalse.toFixed(1)}`;
  alone.parentElement.hidden = !chosen.length;
  frame.classList.toggle("alone", alone.checked);
  frame.classList.toggle("actual", !fit.checked);
  crop(stage.querySelector("svg"), alone.checked && chosen.length);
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

frame.addEventListener("click", ({ target }) => {
  const number = target.closest(".node")?.dataset.number ?? "";
  const ends = target.closest(".link")?.dataset.ends.split(" ");
  [picker.value, partner.value] = ends ?? [number === picker.value ? "" : number, ""];
  // An earlier step is drawn, but is no variable to pick.
  if (picker.selectedIndex < 0) [picker.value, partner.value] = [partner.value, ""];
  picker.dispatchEvent(new Event("change"));
});
for (const control of controls) control.addEventListener("change", draw);
slider.addEventListener("input", draw);
draw();
