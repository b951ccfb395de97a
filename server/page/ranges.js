/* The range of each layer's values in a trial, in run order. */

/** Gives a node the `range` of all its outputs, and the worst `trouble` of any. */
function measure(node) {
  const known = node.output_stats?.filter(Boolean) ?? [];
  const ends = known.flatMap(realRange).filter((end) => end !== null);
  const troubles = known.map(troubleOf).filter(Boolean);
  node.hasRun = known.length > 0;
  node.range = ends.length > 0 && [Math.min(...ends), Math.max(...ends)];
  node.trouble = troubles.find(([tone]) => tone === "bad") ?? troubles[0];
  return node;
}

/** Logarithmic on both sides of 0. The huge constants of masks and slices do not stretch it. */
function rangeScale(nodes) {
  const squeeze = (value) => Math.sign(value) * Math.log1p(Math.abs(value));
  const sizes = nodes.flatMap((node) => node.range || []).map(Math.abs).filter((size) => size < 1e18);
  const reach = squeeze(Math.max(1, largest(sizes)));
  return (value) => Math.max(0, Math.min(1, 0.5 + squeeze(value) / reach / 2));
}

const RANGE_COLUMNS = [
  { name: "name", title: "Layer" },
  { name: "type", title: "Type" },
  { name: "least", title: "Min" },
  { name: "range", title: "0" },
  { name: "most", title: "Max" },
  { name: "trouble", title: "Trouble" },
];

/** `lead` goes above the list. */
function valueRanges(model, lead) {
  let tree = null, nodes = [], scale = null;

  const cells = ({ name, type, range, trouble }) => ({
    name: nameCell(name),
    type,
    least: range && format.real(range[0]),
    range: range && h("span.span", { "--from": scale(range[0]), "--to": scale(range[1]) }),
    most: range && format.real(range[1]),
    trouble: troubleTag(trouble),
  });
  const details = inspector(() => list.goTo(null));
  const list = rowList({
    label: "Value ranges", kind: "ranges", cells, onselect: inspect, tone: (node) => node.trouble?.[0],
  });
  const which = choice("Layers", { all: "All", troubled: "In trouble" }, showRows);
  const layers = h("section", toolbar("Values after each layer", which.element), list.element);
  const side = h("div.side", details.element);
  const element = h("div.split", { hidden: "" }, lead, layers, side);

  function showRows() {
    list.show(which.value === "all" ? nodes : nodes.filter((node) => node.trouble), RANGE_COLUMNS);
  }

  function inspect(node) {
    if (node) details.show(...nodeDetails(model, tree, node, "trial"));
    else details.rest(section("The request's inputs", tree.summary.inputs.map((tensor) => tensorItem(tensor))));
  }

  return {
    element,
    /** Without a summary there is only the lead. */
    show(summary) {
      element.hidden = false;
      layers.hidden = side.hidden = !summary;
      tree = summary && layerTree(summary);
      if (!tree) return;
      nodes = tree.layers.map(measure).filter((node) => node.hasRun);
      scale = rangeScale(nodes);
      showRows();
      list.select((!isNarrow() && tree.byName.get(summary.findings[0]?.layers[0])) || null, null);
    },
    reveal(name) {
      if (!tree?.byName.has(name)) return;
      if (!tree.byName.get(name).trouble) which.value = "all";
      showRows();
      list.goTo(tree.byName.get(name));
    },
  };
}
