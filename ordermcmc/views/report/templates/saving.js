// Saving a figure as it is shown, and copying text.
const sheet = document.getElementById("sheet");

function copyOfFigure(name) {
  const shown = document.querySelector(`[data-figure=${name}] > :not([hidden]) svg`);
  const copy = shown.cloneNode(true);
  for (const link of copy.querySelectorAll(".below")) link.remove();
  for (const part of copy.querySelectorAll(".faded")) part.setAttribute("opacity", 0.15);
  return copy;
}

function save(name) {
  const text = new XMLSerializer().serializeToString(copyOfFigure(name));
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.svg` }).click();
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
  const text = document.getElementById(id);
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
