/* The trial of a model whose one input is an image: dropped, pasted or chosen. */

const LABELS_SHOWN = 5;

/** As a summary shows it, or as metadata does. */
const isImageInput = (input) => input.is_file || input.datatype === "BYTES";

/** Bars only for scores that can be probabilities. */
function labelList(best) {
  const areShares = best.every(({ score }) => score >= 0 && score <= 1);
  return h("ol.labels", best.map(({ index, label, score }) =>
    h("li", h("span", h("b", label ?? "no label"), aside(`class ${index}`)), h("code", format.real(score)),
      areShares && h("div.bar", { "--share": score }))));
}

/** The best labels; or, where there are none, the outputs as they are. */
async function askAboutImage(model, file) {
  const read = async (query) => parseWithNonFinite(await (await ask(`${model.path}/infer${query}`, file)).text());
  // A bad image fails again below, and a model with several outputs does not.
  const { top, warning } = await read(`?top=${LABELS_SHOWN}`).catch((error) => {
    if (error.status !== 400) throw error;
    return {};
  });
  const hasLabels = top?.length === 1 && top[0].some(({ label }) => label !== null);
  return hasLabels ? { top, warning } : { warning, outputs: (await read("")).outputs };
}

/** `onfile` hears of each image. A drop or a paste counts anywhere on the page while this shows. */
function photoPicker(model, onfile) {
  const picker = h("input", { type: "file", accept: "image/jpeg,image/png", hidden: "", onchange: () => take(picker) });
  const preview = h("img", { alt: "", onload: () => zone.prepend(preview) });
  const curl = h("pre.curl", { tabindex: 0, "aria-label": "Command for an image" });
  const zone = h("section.drop", hint("Drop a JPEG or PNG here, or paste one."),
    button("Choose an image", () => picker.click()), picker);
  const element = h("div.pair.request.photo", { hidden: "" }, zone, h("section", toolbar("From a shell"), curl));

  function showCurl(name) {
    fill(curl, curlCommand(model, `?top=${LABELS_SHOWN}`, `--data-binary ${shellWord(`@${name}`)}`));
  }

  function take({ files: [file] }) {
    if (!file) return;
    picker.value = "";
    preview.remove();
    // The page's policy allows images only as data.
    Object.assign(new FileReader(), { onload: ({ target }) => (preview.src = target.result) }).readAsDataURL(file);
    showCurl(file.name);
    onfile(file);
  }

  element.takeFiles = take;
  showCurl("photo.jpg");
  return element;
}

function offerFiles(event) {
  const shown = document.querySelector(".photo:not([hidden])");
  if (!shown) return;
  event.preventDefault();
  if (event.type !== "dragover") shown.takeFiles(event.dataTransfer ?? event.clipboardData);
}

for (const type of ["dragover", "drop", "paste"]) addEventListener(type, offerFiles);
