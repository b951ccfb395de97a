/* The view of what a model is: its totals, and the tree of its layers. */

/** Opens whole levels while they fit on a screen, or failing that the costliest module. */
function openWhatFits(roots) {
  const ROWS = 20;
  const inside = (nodes) => sum(nodes, (node) => node.children.length);
  for (let level = roots, shown = roots.length; inside(level) > 0; ) {
    if (shown + inside(level) > ROWS)
      level = [level.reduce((a, b) => (b.macs > a.macs ? b : a))];
    if (level[0].depth > 0 && shown + inside(level) > ROWS) return;
    for (const node of level) node.open = true;
    shown += inside(level);
    level = level.flatMap((node) => node.children);
  }
}

function summaryNotices({ assumed, unsupported, note }) {
  const lacking = unsupported.map(({ type, count, reason }) =>
    `${type} (${reason ? `${count}: ${reason}` : count})`);
  return [
    lacking.length > 0 &&
      notice("bad", h("strong", "This model cannot run. "), `The engine lacks ${lacking.join(", ")}.`),
    note && lacking.length === 0 && notice("warn", note),
    assumed.length > 0 && hint(`The open dimensions of ${assumed.join(", ")} are assumed. Enter your own above.`),
  ];
}

const summaryFigures = ({ totals, format: fileFormat, stateful }) =>
  figures(
    ["Layers", format.exact(totals.layers), stateful ? `${fileFormat}, with state` : fileFormat],
    ["Parameters", format.count(totals.parameters), format.bytes(totals.parameter_bytes)],
    ["MACs", format.count(totals.macs)],
    ["Peak activations", format.bytes(totals.peak_activation_bytes)]);

function summaryView(model) {
  let tree = null, profile = null, times = new Map(), sortedBy = null, longest = {};

  const status = progress();
  const shapes = shapeFields(model);
  const overview = h("div");
  const nothingFound = hint("No layer has that in its name or type.");
  const filter = h("input.filter", {
    type: "search", placeholder: "Find a layer or type", "aria-label": "Find a layer or type", oninput: showRows,
  });
  const details = inspector(() => list.goTo(null));
  const list = rowList({ label: "Layers", kind: "layers", cells, onselect: inspect, ontoggle });
  const layers = h("section",
    toolbar("Layers", filter,
      h("div.folds", button("Expand all", () => openAll(true)), button("Collapse all", () => openAll(false))),
      button("Save CSV", saveCsv)),
    list.element, nothingFound);
  const content = h("div.split", { hidden: "" }, overview, layers, h("div.side", details.element));

  const valueOf = (node, key) => (key === "time" ? times.get(node)?.ns ?? 0 : node[key]);
  const shareOf = (node, key) => (key === "time" ? valueOf(node, key) / profile.total_ns.mean : node.shares[key]);

  function costCell(node, key) {
    const value = valueOf(node, key), share = shareOf(node, key);
    if (value === 0) return key === "time" && times.has(node) && h("span.quiet", "fused");
    const text = ({ time: format.ns, activation_bytes: format.bytes }[key] ?? format.count)(value);
    return share >= 0.001 ? shareCell(text, share, value / longest[key]) : h("span.quiet", text);
  }

  function cells(node) {
    const name = filter.value.trim() ? node.name : nameWithin(node.name, node.parent?.name);
    return {
      name: [h("span.twist"), nameCell(name, node.name)],
      type: isModule(node) ? format.several(node.operators, "layer") : node.type,
      output: format.shapes(node.output_shapes),
      ...Object.fromEntries(Object.keys(longest).map((key) => [key, costCell(node, key)])),
    };
  }

  function columns() {
    const costs = Object.entries(profile ? { ...COSTS, time: "Time" } : COSTS);
    const sortBy = (name) => {
      sortedBy = sortedBy === name ? null : name;
      showRows();
    };
    return [
      { name: "name", title: "Name" }, { name: "type", title: "Type" }, { name: "output", title: "Output" },
      ...costs.map(([name, title]) =>
        ({ name, title, sorted: sortedBy === name && "descending", onsort: () => sortBy(name) })),
    ];
  }

  function showRows() {
    const order = (nodes) =>
      sortedBy ? nodes.toSorted((a, b) => valueOf(b, sortedBy) - valueOf(a, sortedBy)) : nodes;
    const word = filter.value.trim().toLowerCase();
    const matches = ({ name, type }) => `${name} ${type}`.toLowerCase().includes(word);
    const rows = word ? order(tree.layers.filter(matches)) : flatten(tree.roots, (node) => node.open, order);
    layers.classList.toggle("flat", Boolean(word) || tree.nodes.length === tree.roots.length);
    list.element.classList.toggle("timed", Boolean(profile));
    list.show(rows, columns());
    nothingFound.hidden = !word || rows.length > 0;
  }

  function ontoggle(node, open) {
    node.open = open;
    showRows();
  }

  function openAll(open) {
    for (const node of tree.nodes) node.open = open;
    showRows();
  }

  function inspect(node) {
    if (!node) {
      const { inputs, outputs } = tree.summary;
      const items = (tensors) => tensors.map((tensor) => tensorItem(tensor));
      details.rest(section("The model's inputs", items(inputs)), section("The model's outputs", items(outputs)));
      return;
    }
    const { ns, kernels = [] } = times.get(node) ?? {};
    const link = (kernel) => kernelLink(model, kernel, kernel.name);
    details.show(...nodeDetails(model, tree, node, "summary",
      ns && ["Time", format.ns(ns), aside(format.share(shareOf(node, "time")))],
      kernels.length > 0 && ["Runs in", linkList(kernels, link, 4)]));
  }

  function saveCsv() {
    status.run(
      async () => (await ask(`${model.path}/summary?format=csv&${model.shapeQuery()}`)).blob(),
      (blob) => download(`${model.entry.name}-summary.csv`, blob));
  }

  function present(newTree) {
    const before = tree;
    tree = newTree;
    // Times that were taken at other shapes would not belong beside these costs.
    profile = model.profile?.tree === tree ? model.profile : null;
    times = timesOfNodes(tree, profile);
    const keys = [...Object.keys(COSTS), ...(profile ? ["time"] : [])];
    longest = Object.fromEntries(keys.map((key) => [key, largest(tree.nodes, (node) => valueOf(node, key))]));
    if (!keys.includes(sortedBy)) sortedBy = null;
    if (!before) openWhatFits(tree.roots);
    else for (const node of tree.nodes) node.open = before.byName.get(node.name)?.open ?? false;

    shapes.show(tree.summary);
    fill(overview, summaryFigures(tree.summary), summaryNotices(tree.summary));
    content.hidden = false;
    showRows();
    list.select(tree.byName.get(list.selected?.name) ?? null, null);
  }

  function reveal(node) {
    filter.value = "";
    for (let at = node.parent; at; at = at.parent) at.open = true;
    showRows();
    list.goTo(node);
  }

  function show({ layer } = {}) {
    shapes.show();
    status.run(model.tree, (newTree) => {
      present(newTree);
      if (tree.byName.has(layer)) reveal(tree.byName.get(layer));
    });
  }

  return { element: h("div", controls("Apply", show, shapes.element), status.element, content), show };
}
