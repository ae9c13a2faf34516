// The search box. Every word typed must be somewhere in the id; the closest names come first.

const MAX_MATCHES = 12;

function findNodes(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const last = words.at(-1).split(".").at(-1);
  const rank = (node) => {
    const name = node.name.toLowerCase();
    return (name === last ? 0 : name.startsWith(last) ? 2 : name.includes(last) ? 4 : 6) + (isTable(node) ? 0 : 1);
  };
  const matches = [...nodes.values()].filter((node) => words.every((word) => node.id.toLowerCase().includes(word)));
  return matches.sort((a, b) => rank(a) - rank(b));
}

function showMatches() {
  const text = byId("search").value.trim();
  byId("matches").hidden = !text;
  if (!text) return;
  const matches = findNodes(text);
  const buttons = matches.slice(0, MAX_MATCHES).map((node, place) =>
    nodeButton(node, place === 0 && "active", shortName(node.id), noteElements([isTable(node) && KIND_NAMES[node.kind]])));
  const rest = matches.length - buttons.length;
  const remark = !matches.length ? "Nothing by that name" : rest > 0 && `and ${rest.toLocaleString("en")} more`;
  byId("matches").replaceChildren(...buttons, ...(remark ? [element("p", "quiet", remark)] : []));
}

function chooseMatch(event) {
  const buttons = [...byId("matches").querySelectorAll("button")];
  const active = buttons.findIndex((button) => button.classList.contains("active"));
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (active < 0 || byId("matches").hidden || event.isComposing) return; // Enter also ends a word of Chinese input
  if (event.key === "Enter") buttons[active].click();
  if (!step) return;
  event.preventDefault();
  buttons[active].classList.remove("active");
  buttons.at((active + step) % buttons.length).classList.add("active");
}

byId("search").addEventListener("input", showMatches);
byId("search").addEventListener("focus", showMatches);
byId("search").addEventListener("keydown", chooseMatch);
byId("search").addEventListener("blur", () => { byId("matches").hidden = true; });
byId("matches").addEventListener("mousedown", (event) => event.preventDefault()); // a blur would hide the list before the click
