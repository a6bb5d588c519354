// What is known of the picked variable, or of the picked pair.
const pickers = ["variable", "partner"].map(byId);
const variables = [...names.keys()].filter((number) => !isPast(number));
const hasPast = names.length > variables.length;
const links = featureNamed.link.rows;
const [edgeChance, pathChance] = ["edge", "path"].map((name) => {
  const chances = new Map(featureNamed[name].rows.map(([a, b, chance]) => [`${a} ${b}`, chance]));
  return (a, b) => chances.get(`${a} ${b}`);
});
const chanceText = (chance, name) => chance?.toFixed(3) ?? `≤ ${featureNamed[name].cut.toFixed(3)}`;
const note = (text) => element("p", { className: "quiet" }, text);

function table(className, headers, rows) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, at) => element(tag, { className: at ? "number" : "" }, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => line("td", cells)));
  const whole = element("table", { className }, element("thead", {}, line("th", headers)), body);
  return element("div", { className: "wide long", tabIndex: 0 }, whole);
}

function linkTable(rows) {
  const headers = ["Pair", "Link, either way", "First to second", "Second to first", "Size"];
  const cells = rows.toSorted((one, other) => other[2] - one[2]).map((row) => {
    const [a, b, chance, , size] = row;
    const ways = isPast(a)
      ? [chance.toFixed(3), "–"]
      : [edgeChance(a, b), edgeChance(b, a)].map((own) => chanceText(own, "edge"));
    return [pairText(row), chance.toFixed(3), ...ways, size ?? ""];
  });
  return table("links", headers, cells);
}

function pathTable(variable, others) {
  const headers = ["Variable", `Path to ${names[variable]}`, `Path from ${names[variable]}`];
  const both = (other) => [pathChance(other, variable), pathChance(variable, other)];
  const cells = others.map((other) => [names[other], ...both(other).map((own) => chanceText(own, "path"))]);
  return table("paths", headers, cells);
}

function oneVariable(variable) {
  const least = `of probability ${state.threshold.toFixed(2)} or more`;
  const own = links.filter(([a, b, chance]) => [present[a], b].includes(variable) && chance >= state.threshold);
  const likelier = (other) => Math.max(pathChance(other, variable) ?? -1, pathChance(variable, other) ?? -1);
  const others = variables.filter((other) => likelier(other) >= state.threshold);
  others.sort((a, b) => likelier(b) - likelier(a));
  return [
    element("h3", {}, `${names[variable]}: links and paths ${least}`),
    own.length ? linkTable(own) : note(`No link ${least}.`),
    others.length ? pathTable(variable, others) : note(`No directed path ${least}.`),
    note(`A link's two directions add up to it. A path leads one way, through any number of edges${hasPast ? " within one step" : ""}.`),
  ];
}

function effectCommands(a, b) {
  const ways = [[a, b], [b, a]].map((ends) => ends.map((end) => results.words[end])).filter(([from, to]) => from?.isCause && to);
  const typable = ways.filter((ends) => ends.every(({ shell }) => shell));
  const shell = typable.map((ends) => {
    const words = ends.map((end) => end.shell);
    const hasDash = words.some((word) => /^["']?-/.test(word));
    return `ordermcmc effect . ${hasDash ? "-- " : ""}${words.join(" ")}`;
  });
  const calls = (hasPast ? ["effect", "effect_over_time"] : ["effect"]).flatMap((method) =>
    ways.map(([from, to]) => `post.${method}(${from.python}, ${to.python})`),
  );
  const block = (lead, className, lines) =>
    lines.length ? [note(lead), element("pre", { className }, lines.join("\n"))] : [];
  return [
    ...block("For the effect of the first name on the second, and what to adjust for, run in this page's folder:", "shell", shell),
    ...block(shell.length ? "Or in Python:" : "For the effect of the first name on the second:", "python", calls),
  ];
}

function onePair(a, b) {
  const isPair = (one, other) => String([present[one], other].sort()) === String([a, b].sort());
  const own = links.filter(([one, other]) => isPair(one, other));
  const effects = results.effects.filter(([source, target]) => isPair(source, target));
  const curve = results.curves.find(({ source, target }) => isPair(source, target));
  return [
    element("h3", {}, `${names[a]} and ${names[b]}`),
    own.length ? linkTable(own) : note(`A link has probability ${chanceText(undefined, "link")}.`),
    pathTable(a, [b]),
    ...effects.map(([, , sentence]) => element("p", { className: "effect" }, sentence)),
    ...effectCommands(a, b),
    ...(curve ? linkChart(curve) : []),
  ];
}

function draw() {
  const { picked } = state;
  pickers.forEach((picker, at) => (picker.value = picked[at] ?? ""));
  byId("picked").hidden = pickers[1].hidden = !picked.length;
  const parts = picked.length ? (picked.length > 1 ? onePair : oneVariable)(...picked) : [];
  byId("picked").replaceChildren(...parts);
}

for (const picker of pickers) {
  for (const number of variables.toSorted((a, b) => byName(names[a], names[b]))) {
    picker.add(new Option(names[number], number));
  }
  picker.addEventListener("change", () => {
    const chosen = pickers.map(({ value }) => value);
    pick(chosen[0] === "" ? [] : chosen.filter((value) => value !== "").map(Number));
    document.querySelector(".stage:not([hidden]) .picked")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}
views.push(draw);
