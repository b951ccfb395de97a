/* The details of what is selected: beside the list, or on a phone in a sheet over it. */

const isNarrow = () => matchMedia("(max-width: 900px)").matches;

function inspector(onclose) {
  const element = h("aside.inspector.card", {
    "aria-label": "Details",
    onkeydown: ({ key }) => key === "Escape" && onclose(),
  });
  return {
    element,
    show(title, subtitle, ...sections) {
      const close = h("button.close", { type: "button", "aria-label": "Close", onclick: onclose }, "×");
      fill(element, close, h("h2.clamped", { title }, wrapping(title)), hint(subtitle), sections).classList.add("open");
      element.scrollTop = 0;
    },
    /** For when nothing is selected. */
    rest: (...content) => fill(element, content).classList.remove("open"),
  };
}

/** [label, ...value] for each line. */
const facts = (...lines) =>
  h("dl.facts", lines.filter(Boolean).map(([label, ...value]) => [h("dt", label), h("dd", value)]));

const section = (title, content) => content.length !== 0 && [h("h3", title), content];

const aside = (text) => h("span.quiet", ` ${text}`);

function quantizationText({ scale, zero_point }) {
  if (!Array.isArray(scale)) return `scale ${format.real(scale)}, zero point ${zero_point}`;
  return `${scale.length} scales, up to ${format.real(largest(scale))}`;
}

/** The real numbers that a tensor held, quantized or not. */
const realRange = (stats) => [stats.real_min ?? stats.min, stats.real_max ?? stats.max];

/** As [tone, text], or null. An infinity may be meant, as in a mask. */
function troubleOf({ non_finite, infinite = 0, clipped_share }) {
  if (non_finite > infinite) return ["bad", `${format.count(non_finite - infinite)} NaN`];
  if (infinite > 0) return ["warn", `${format.count(infinite)} infinite`];
  return clipped_share >= 0.01 ? ["warn", `${format.share(clipped_share)} clipped`] : null;
}

const troubleTag = (trouble) => trouble && h(`span.tag.${trouble[0]}`, trouble[1]);

const rangeText = (stats) =>
  stats.min === null ? "no finite value" : realRange(stats).map(format.real).join(" to ");

function tensorItem({ name, datatype, shape, quantization, stats }, neighbours) {
  if (shape === null) return h("div.tensor.quiet", "omitted");
  return h("div.tensor",
    h("div", h("b", format.shape(shape)), datatype && aside(datatype)),
    name && h("div.quiet.clamped", { title: name }, wrapping(name)),
    quantization && h("div.quiet", quantizationText(quantization)),
    stats && h("div", rangeText(stats), " ", troubleTag(troubleOf(stats))),
    neighbours && h("div.quiet", neighbours));
}

/** `side` is "input" or "output". */
const operands = (layer, side) =>
  layer[`${side}s`].map((name, index) => ({
    name,
    datatype: layer[`${side}_types`][index],
    shape: layer[`${side}_shapes`][index],
    quantization: layer[`${side}_quantization`]?.[index],
    stats: layer[`${side}_stats`]?.[index],
  }));

function operandSections(model, tree, layer, view) {
  const link = (node) => layerLink(model, node.name, view);
  const inputs = operands(layer, "input").map((tensor) => {
    const writer = tree.writers.get(tensor.name);
    const source = writer ? operands(writer, "output") : tree.summary.inputs;
    const stats = source.find(({ name }) => name === tensor.name)?.stats;
    return tensorItem({ ...tensor, name: !writer && tensor.name, stats }, writer && ["from ", link(writer)]);
  });
  const outputs = operands(layer, "output").map((tensor) => {
    const readers = tree.readers.get(tensor.name);
    return tensorItem(tensor, readers && ["to ", linkList(readers, link, 4)]);
  });
  return [section("Inputs", inputs), section("Outputs", outputs)];
}

function attributeSection({ attributes }) {
  const text = (value) => {
    const whole = Array.isArray(value) ? `[${value.join(", ")}]` : String(value);
    return whole.length > 200 ? `${whole.slice(0, 200)}…` : whole;
  };
  const lines = Object.entries(attributes).map(([name, value]) => [name, text(value)]);
  return lines.length > 0 && section("Attributes", facts(...lines));
}

/** The arguments of an inspector's `show`. Links to other layers stay in `view`. */
function nodeDetails(model, tree, node, view, ...moreFacts) {
  const costs = Object.entries(COSTS).filter(([cost]) => node[cost] !== 0).map(([cost, label]) => [
    label,
    cost === "activation_bytes" ? format.bytes(node[cost]) : format.exact(node[cost]),
    node.shares[cost] > 0 && aside(format.share(node.shares[cost])),
  ]);
  const tied = node.shared_parameters && ["Tied weights", format.exact(node.shared_parameters)];
  return [
    node.name,
    isModule(node) ? `Module of ${format.several(node.operators, "layer")}` : node.type,
    node.note && notice("warn", node.note),
    facts(...costs, tied, ...moreFacts),
    operandSections(model, tree, node, view),
    attributeSection(node),
  ];
}
