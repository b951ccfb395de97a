/* A summary's layers as a tree of modules, branches and loops. */

const COSTS = { parameters: "Parameters", macs: "MACs", activation_bytes: "Activations" };

const isModule = (node) => node.operators !== undefined;

/** `name` without the path of the module that it is shown in. */
function nameWithin(name, outer = "") {
  const path = outer.replace(/\/?\(others\)$/, "");
  const prefix = path && [`${path}/`, `/${path}/`].find((start) => name.startsWith(start));
  return name.slice(prefix?.length) || name;
}

/** The nodes from the top down, without those within one that `enters` turns away. */
function flatten(nodes, enters = () => true, order = (siblings) => siblings) {
  return order(nodes).flatMap((node) =>
    enters(node) ? [node, ...flatten(node.children, enters, order)] : [node]);
}

/** The summary's entries become the nodes, and gain `parent`, `children`, `depth` and `open`. */
function layerTree(summary) {
  const adopt = (entries = [], parent = null, depth = 0) =>
    entries.map((entry) =>
      Object.assign(entry, { parent, depth, open: false, children: adopt(entry.layers, entry, depth + 1) }));
  const roots = adopt(summary.layers);
  const nodes = flatten(roots);
  const layers = nodes.filter((node) => !isModule(node));
  const writers = new Map(), readers = new Map();
  for (const layer of layers) {
    for (const tensor of layer.outputs) writers.set(tensor, layer);
    for (const tensor of new Set(layer.inputs))
      (readers.get(tensor) ?? readers.set(tensor, []).get(tensor)).push(layer);
  }
  // Where names repeat, the first layer's wins.
  const byName = new Map([...nodes, ...layers.toReversed()].map((node) => [node.name, node]));
  return { summary, roots, nodes, layers, byName, writers, readers };
}

/** The layers that a kernel's time counts for: a pipeline's stages, or the one that does the main work. */
const stagesOf = (kernel) => kernel.stages ?? [{ layer: kernel.layers[0], share: 1 }];

/** The layer of that name, and all that hold it. */
function holdersOf(tree, name) {
  const holders = [];
  for (let at = tree.byName.get(name); at; at = at.parent) holders.push(at);
  return holders;
}

/** For each node that ran, the `kernels` that it is part of, and the `ns` of those that it holds. */
function timesOfNodes(tree, profile) {
  const times = new Map();
  const timeOf = (node) => times.get(node) ?? times.set(node, { ns: 0, kernels: [] }).get(node);
  for (const kernel of profile?.kernels ?? []) {
    for (const name of kernel.layers) timeOf(tree.byName.get(name)).kernels.push(kernel);
    for (const { layer, share } of stagesOf(kernel))
      for (const node of holdersOf(tree, layer)) timeOf(node).ns += share * kernel.time_ns.mean;
  }
  return times;
}
