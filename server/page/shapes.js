/* A field for the shape of each input. */

/** "1, 3, 224" and "[1×3×224]" mean 1x3x224. The server judges the rest. */
const shapeText = (typed) => typed.split(/[\s,x×*()[\]]+/i).filter(Boolean).join("x");

function shapeFields(model, onchange) {
  const element = h("div.shapes", { onchange });
  let fields = [];

  /** Inputs that were alike, such as tokens and their mask, stay alike until they are edited. */
  function onEdit(edited) {
    edited.isOwn = true;
    for (const other of fields) {
      if (other !== edited && (other.isOwn || other.before !== edited.before)) continue;
      if (other !== edited) other.control.value = edited.control.value;
      const text = shapeText(other.control.value);
      if (text) model.shapes.set(other.name, text);
      else model.shapes.delete(other.name);
    }
  }

  function makeField({ name, datatype, shape }) {
    const made = { name, before: String(shape) };
    made.control = h("input.shape", {
      autocomplete: "off",
      spellcheck: "false",
      disabled: shape.length === 0 && "",
      oninput: () => onEdit(made),
    });
    made.element = field([h("b", { title: name }, name), datatype], made.control);
    return made;
  }

  /** Without a summary, what was typed stays there to be put right. */
  function show(summary) {
    if (fields.length === 0 && summary) {
      fields = summary.inputs.map(makeField);
      fill(element, fields.map((made) => made.element));
    }
    fields.forEach(({ name, control }, index) => {
      const shape = summary?.inputs[index].shape;
      control.value = model.shapes.get(name) ?? (shape ? format.shape(shape).replaceAll("×", "x") : control.value);
    });
  }

  return { element, show };
}
