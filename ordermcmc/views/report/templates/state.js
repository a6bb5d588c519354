// What the reader has chosen, which the browser's history keeps, and what all the scripts share.
const byId = (id) => document.getElementById(id);
const results = JSON.parse(byId("results").textContent);
const { names, present, features } = results;
const featureNamed = Object.fromEntries(features.map((feature) => [feature.name, feature]));
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const isPast = (number) => present[number] !== number;
const counted = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

const FIRST_STATE = {
  threshold: 0.5,
  layout: byId("layout").value,
  picked: [],
  alone: false,
  feature: "link",
  search: "",
  tiers: results.knowledge?.tiers,
};
const state = { ...FIRST_STATE, ...history.state };
const views = [];
const redraw = () => views.forEach((view) => view());

// Browsers limit how often history may change, so a dragged slider is saved when it is let go.
function change(changes, { isSaved = true, isStep = false } = {}) {
  Object.assign(state, changes);
  if (isSaved) history[isStep ? "pushState" : "replaceState"](state, "");
  redraw();
}

function follow(id, key, read = (control) => control.value) {
  const control = byId(id);
  for (const event of ["input", "change"]) {
    control.addEventListener(event, () => change({ [key]: read(control) }, { isSaved: event === "change" }));
  }
  views.push(() => (control[control.type === "checkbox" ? "checked" : "value"] = state[key]));
}

// Each choice is a step for Back to undo. The past of a variable stands for that variable.
function pick(numbers) {
  const picked = [...new Set(numbers.map((number) => present[number]))];
  change({ picked }, { isStep: String(picked) !== String(state.picked) });
}

// A link to a section makes an entry without a state, which takes the present one.
history.replaceState(state, "");
addEventListener("popstate", (event) => change(event.state ?? {}));
follow("threshold", "threshold", (slider) => Number(slider.value));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const pairText = ([first, second, , , , isArrow], mark = "—") =>
  `${names[first]} ${isArrow ? "→" : mark} ${names[second]}`;

function download(name, text, type) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}
