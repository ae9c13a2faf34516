// What is selected and shown, and the controls that change it.

const state = { detail: "columns", selected: null, path: null, isolated: false };
let scene;

function update(changes) {
  Object.assign(state, changes);
  const { selected } = state;
  state.path = selected && pathThrough(selected);
  state.isolated &&= Boolean(selected);
  scene = buildScene(state);
  drawBoxes(scene, state);
  drawWires(scene, state);
  if (!selected) byId("panel").hidden = true;
  else if (isTable(selected)) describeTable(selected);
  else describeColumn(selected);
  byId("isolate").disabled = !selected;
  const pressed = { "isolate": state.isolated, "show-tables": state.detail === "tables", "show-columns": state.detail === "columns" };
  for (const [id, value] of Object.entries(pressed)) byId(id).setAttribute("aria-pressed", value);
}

const pathBounds = () => boundsOf(scene, state.isolated ? null : state.path?.tables);
const fit = () => scene.boxes.size && centreOn(pathBounds());

// Shows the whole path if it can be read at that size, else the selection and what is around it.
function reveal() {
  if (!state.selected || scaleToFit(pathBounds()) >= READABLE_SCALE * 0.75) fit();
  else lookAt(scene.boxes.get(state.selected.table), pathBounds(), READABLE_SCALE * 1.25);
}

// A path too spread out to read is shown alone. Otherwise the picture moves only if it has to.
function select(node) {
  const before = { ...state };
  update({ selected: node, detail: isTable(node) ? state.detail : "columns" });
  if (!state.isolated && scaleToFit(pathBounds()) < READABLE_SCALE) update({ isolated: true });
  const rearranged = state.isolated || state.detail !== before.detail;
  if (rearranged || camera.scale < READABLE_SCALE || !isInSight(pathBounds())) reveal();
}

function clearSelection() {
  const { isolated } = state;
  update({ selected: null });
  if (isolated) fit();
}

function rearrange(changes) {
  update(changes);
  reveal();
}

const actions = {
  "show-tables": () => rearrange({ detail: "tables", selected: state.selected?.table }),
  "show-columns": () => rearrange({ detail: "columns" }),
  "isolate": () => rearrange({ isolated: !state.isolated }),
  "zoom-in": () => zoomBy(1.3),
  "zoom-out": () => zoomBy(1 / 1.3),
  "fit": fit,
  "close": clearSelection,
  "problems": describeProblems,
};

addEventListener("click", (event) => {
  const onCanvas = viewport.contains(event.target);
  if (onCanvas && event.detail > 0 && wasDragged()) return;
  const button = event.target.closest("button");
  if (button?.dataset.node) {
    byId("search").blur();
    select(nodes.get(button.dataset.node));
  } else if (button) actions[button.id]();
  else if (onCanvas) clearSelection();
});

addEventListener("keydown", (event) => {
  const typing = event.target === byId("search");
  if (event.key === "Escape") (typing ? byId("search").blur() : clearSelection());
  if (event.key === "/" && !typing) {
    event.preventDefault();
    byId("search").select();
    byId("search").focus();
  }
});

function open() {
  const start = nodes.get(data.start);
  if (start) document.title = `Lineage of ${visible(shortName(start.id))}`;
  byId("summary").textContent = `${counted(data.tables.length, "table")} · ${counted(data.jobs.length, "job")}`;
  byId("problems").textContent = counted(data.problems.length, "problem");
  byId("problems").hidden = !data.problems.length;
  byId("empty").hidden = data.tables.length > 0;
  byId("notes").append(...data.notes.map((note) => element("p", "", note)));
  drawLegend();
  const columnsReadable = scaleToFit(boundsOf(buildScene(state))) >= READABLE_SCALE * 0.75;
  rearrange({ detail: columnsReadable || (start && !isTable(start)) ? "columns" : "tables", selected: start });
}

open();
