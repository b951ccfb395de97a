/* The view that sends one request, and shows its answer and what it did to each layer. */

const VALUES_SHOWN = 10;

function outputItem({ name, datatype, shape, data }) {
  const text = (value) => (typeof value === "boolean" ? value : format.real(value));
  const best = data.reduce((at, value, index) => ((value ?? -Infinity) > (data[at] ?? -Infinity) ? index : at), 0);
  return h("li",
    h("div", h("b", name), aside(`${format.shape(shape)} ${datatype}`),
      data.length > 1 && Number.isFinite(data[best]) && aside(`· largest ${text(data[best])} at index ${best}`)),
    h("code", data.slice(0, VALUES_SHOWN).map(text).join(", "), data.length > VALUES_SHOWN && ",\u00a0…"));
}

function valueFindings(model, { findings }) {
  if (findings.length === 0) return notice("good", "No layer gives a NaN or clips, and no infinity reaches an output.");
  const target = (name) => [name, layerLink(model, name, "trial")];
  return findings.map(({ kind, text, layers }) =>
    notice(kind === "clipping" ? "warn" : "bad", findingText(text, layers.map(target))));
}

function trialView(model) {
  const status = progress();
  const shapes = shapeFields(model, prepare);
  const values = choice("Values", { random: "Random", zeros: "Zeros", ones: "Ones", own: "Your own" }, prepare);
  const request = requestEditor(model, () => {
    values.value = "own";
    shapes.element.hidden = true;
  });
  const answer = h("div.answer");
  const ranges = valueRanges(model, answer);
  const photo = photoPicker(model, send);
  let madeFor = null;

  /** Brings a made-up body in line with the controls, and gives the body. */
  async function currentBody() {
    const summary = values.value === "own" ? null : await model.interface();
    shapes.element.hidden = values.value === "own";
    if (values.value === "own") {
      madeFor = null;
    } else if (summary.inputs.length === 1 && isImageInput(summary.inputs[0])) {
      form.hidden = request.element.hidden = true;
      photo.hidden = false;
    } else if (madeFor?.summary !== summary || madeFor.values !== values.value) {
      shapes.show(summary);
      request.set(madeUpBody(summary.inputs, values.value));
      madeFor = { summary, values: values.value };
    }
    return request.get();
  }

  function prepare() {
    status.run(currentBody, () => {});
  }

  /** The answer still shows if the ranges cannot be had. */
  async function exchange(image) {
    const body = image ?? (await currentBody());
    const start = performance.now();
    const reply = image ? await askAboutImage(model, image) : await (await ask(`${model.path}/infer`, body)).text();
    const ns = (performance.now() - start) * 1e6;
    const summary = mayInspect ? await askJson(`${model.path}/summary`, body).catch((error) => error) : null;
    return { ...(image ? reply : parseWithNonFinite(reply)), body, ns, summary };
  }

  function send(image) {
    ranges.element.hidden = true;
    status.run(() => exchange(image), ({ body, ns, outputs, top, warning, summary }) => {
      model.trialBody = body;
      fill(answer,
        !summary && roleNotice("The values after each layer need"),
        summary && (summary instanceof Error ? errorNotice(summary) : valueFindings(model, summary)),
        toolbar("Answer", h("span.quiet", `${format.ns(ns)} there and back`)),
        warning && notice("warn", warning),
        top ? labelList(top[0]) : h("ul.outputs", outputs.map(outputItem)));
      ranges.show(summary instanceof Error ? null : summary);
      if (isNarrow()) answer.scrollIntoView();
    });
  }

  function show({ layer }) {
    shapes.show();
    if (layer !== undefined && !ranges.element.hidden) ranges.reveal(layer);
    else if (!status.isBusy()) prepare();
  }

  const form = controls("Send", send, values.asField(), shapes.element);
  return { element: h("div", form, status.element, request.element, photo, ranges.element), show };
}
