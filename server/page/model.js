/* What the views of one model version share, and the links between them. */

/** The inputs of a model's metadata, at the typed shapes or else at the sizes that a summary tries first. */
function inputsAtShapes({ inputs }, typed) {
  return inputs.map((input) => {
    const trialSize = (axis) => (axis === 0 ? 1 : input.shape.length === 4 ? 224 : 16);
    const shape =
      typed.get(input.name)?.split("x").map(Number) ?? input.shape.map((size, axis) => (size < 0 ? trialSize(axis) : size));
    if (!shape.every((size) => Number.isInteger(size) && size >= 0))
      throw new Error(`Enter whole numbers for the shape of “${input.name}”.`);
    return { ...input, shape };
  });
}

function openModel(entry) {
  let latest = null, declared = null;
  const model = {
    entry,
    path: modelPath(entry),
    /** What was typed for each input. */
    shapes: new Map(),
    /** The last one. */
    profile: null,
    /** The last trial request's. */
    trialBody: null,

    shapeQuery: () =>
      [...model.shapes].map(([name, text]) => `shape=${encodeURIComponent(`${name}:${text}`)}`).join("&"),

    /** The layers at the present shapes. */
    tree() {
      const query = model.shapeQuery();
      if (latest?.query !== query) {
        latest = { query, tree: askJson(`${model.path}/summary?depth=64&${query}`).then(layerTree) };
        latest.tree.catch(() => (latest = null));
      }
      return latest.tree;
    },

    /** {inputs} at the present shapes, for any role. It is the same object while they stay. */
    async interface() {
      if (mayInspect) return (await model.tree()).summary;
      const query = model.shapeQuery();
      if (declared?.query !== query)
        declared = { query, inputs: inputsAtShapes(await askJson(model.path), model.shapes) };
      return declared;
    },

    href: (view, target) => placeHref(entry, view, target),
  };
  return model;
}

const placeHref = ({ name, version }, view, target) =>
  `#${new URLSearchParams({ model: name, version, view, ...target })}`;

const layerLink = (model, name, view = "summary") =>
  h("a", { href: model.href(view, { layer: name }) }, name);

const kernelLink = (model, kernel, label) =>
  h("a", { href: model.href("profile", { kernel: kernel.index }) }, label);

/** Up to `most` of `items` as links, with commas between them. */
function linkList(items, link, most) {
  const links = items.slice(0, most).map((item, index) => [index > 0 && ", ", link(item)]);
  return [links, items.length > most && ` and ${format.exact(items.length - most)} more`];
}

/** A finding's sentence, with each [name, link] of `targets` in the place where it is quoted. */
function findingText(text, targets) {
  const parts = [], unquoted = [];
  for (const [name, link] of targets) {
    const at = text.indexOf(`'${name}'`);
    if (at < 0) {
      unquoted.push(" ", link);
    } else {
      parts.push(text.slice(0, at), link);
      text = text.slice(at + name.length + 2);
    }
  }
  return h("p", parts, text, unquoted);
}
