// Long lists start folded. On paper, they and all closed sections are open.
const LONGEST_UNFOLDED = 500;

function fold(within) {
  for (const part of within.querySelectorAll("#findings > p, #findings li, dd, .values")) {
    if (part.textContent.length <= LONGEST_UNFOLDED) continue;
    const text = element("div", { className: "folded" }, ...part.childNodes);
    const button = element("button", { className: "unfold", ariaExpanded: false }, "Show all");
    button.addEventListener("click", () => {
      const isFolded = text.classList.toggle("folded");
      Object.assign(button, { ariaExpanded: !isFolded, textContent: isFolded ? "Show all" : "Show less" });
    });
    part.append(text, button);
    if (text.scrollHeight <= text.clientHeight) part.replaceChildren(...text.childNodes);
  }
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const section of closed) section.open = true;
});
addEventListener("afterprint", () => closed.forEach((section) => (section.open = false)));
fold(document);
