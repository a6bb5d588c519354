// Putting variables into tiers: what that settles, and the knowledge file that says it.
const { knowledge } = results;
const selected = new Set();

// JSON's arrays and strings are TOML's too, but for one character.
const toml = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");

function fileText(tiers) {
  const closed = tiers.flatMap(({ isClosed }, at) => (isClosed ? [at + 1] : []));
  const entries = { ...knowledge.entries, ...(closed.length && { forbid_within_tier: closed }) };
  return [
    "# No edge leads to an earlier tier. A column in no tier is free.",
    "tiers = [",
    ...tiers.map(({ members }) => `  [${members.map((own) => toml(knowledge.names[own])).join(", ")}],`),
    "]",
    ...Object.entries(entries).map(([key, value]) => `${key} = ${toml(value)}`),
    "",
  ].join("\n");
}

// The selected variables go into the tier at this place, into a new one before it, or into none.
function move(place, isNew) {
  const tiers = tiersInUse().map((tier) => ({ ...tier, members: tier.members.filter((own) => !selected.has(own)) }));
  if (isNew) tiers.splice(place, 0, { members: [], isClosed: false });
  tiers[place]?.members.push(...selected);
  const [first] = selected;
  selected.clear();
  change({ tiers });
  byId("tiers").querySelector(`[data-number="${first}"]`).focus();
}

const tiersInUse = () => state.tiers.filter(({ members }) => members.length);

function chip(number) {
  const made = element("button", { title: knowledge.reasons[number], ariaPressed: selected.has(number) }, names[number]);
  made.dataset.number = number;
  made.addEventListener("click", () => {
    made.ariaPressed = !selected.delete(number) && Boolean(selected.add(number));
    for (const button of byId("tiers").querySelectorAll(".move")) button.disabled = !selected.size;
  });
  return made;
}

function tierRow(title, members, place, newTier) {
  const mover = (text, isNew) =>
    element("button", { className: "move", disabled: !selected.size, onclick: () => move(place, isNew) }, text);
  const moves = element("span", { className: "buttons" }, mover("Move here", false), mover(newTier, true));
  return element(
    "div",
    { className: "tier", role: "group", ariaLabel: title },
    element("div", { className: "controls" }, element("b", {}, title), moves),
    element("div", { className: "chips" }, ...members.toSorted((a, b) => a - b).map(chip)),
  );
}

function drawSettled(placeOf) {
  const links = featureNamed.link.rows.filter(([a, b, chance]) => Math.max(a, b) < knowledge.names.length && chance >= state.threshold);
  const open = links.filter((row) => !row[5]);
  const gap = ([a, b]) => placeOf.get(b) - placeOf.get(a);
  const settled = open.filter(gap).map((row) => pairText(gap(row) > 0 ? row : [row[1], row[0]], "→"));
  const lists = {
    settled: ["Settled by these tiers", settled],
    open: ["Still open", open.filter((row) => !gap(row)).map((row) => pairText(row))],
    against: ["Arrows of this run that the tiers rule out", links.filter((row) => row[5] && gap(row) < 0).map((row) => pairText(row))],
  };
  byId("settles").textContent =
    `These tiers settle ${settled.length} of ${counted(open.length, "open direction")}, among the links of ` +
    `probability ${state.threshold.toFixed(2)} or more. A new run may settle others that follow from these.`;
  byId("directions").replaceChildren(
    ...Object.entries(lists).flatMap(([className, [title, pairs]]) =>
      pairs.length ? [element("dt", {}, title), element("dd", { className }, pairs.join(", "))] : [],
    ),
  );
  fold(byId("directions"));
}

let drawnTiers;
function draw() {
  const tiers = tiersInUse();
  const placeOf = new Map(tiers.flatMap(({ members }, at) => members.map((own) => [own, at])));
  drawSettled(placeOf);
  if (drawnTiers === state.tiers) return;
  drawnTiers = state.tiers;
  const rows = tiers.map(({ members, isClosed }, at) =>
    tierRow(`Tier ${at + 1}${isClosed ? " (no edges within)" : ""}`, members, at, "New tier before"),
  );
  const free = [...knowledge.names.keys()].filter((number) => !placeOf.has(number));
  byId("tiers").replaceChildren(...rows, tierRow("In no tier", free, tiers.length, "New last tier"));
  byId("toml").textContent = fileText(tiers);
}

byId("reset").addEventListener("click", () => change({ tiers: knowledge.tiers }));
byId("take").addEventListener("click", () => download(knowledge.file, byId("toml").textContent, "application/toml"));
views.push(draw);
