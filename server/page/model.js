/* What the views of one model version share, and the links between them. */

function openModel(entry) {
  let latest = null;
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
