/* The body of a trial request, and its curl line. */

const MOST_MADE_UP_VALUES = 8_000_000;
const LONGEST_EDITED_BODY = 20_000;
const LONGEST_INLINE_BODY = 2000;

/** Gives one element from a number in [0, 1). */
function elementMaker({ datatype }, values) {
  if (datatype === "BOOL") return () => values !== "zeros";
  if (values !== "random") return () => Number(values === "ones");
  if (/^(FP|BF)/.test(datatype)) return (unit) => Math.floor(1000 * unit) / 1000;
  const [, unsigned, bits] = datatype.match(/^(U?)INT(\d+)/);
  // Wide integers are indexes, masks and sizes, for which 1 is the likeliest to be valid.
  if (bits > 16) return () => 1;
  // Short of both limits, where a value would look clipped.
  return (unit) => Math.floor(unit * (2 ** bits - 2)) + 1 - (unsigned ? 0 : 2 ** (bits - 1));
}

/** The same text every time, with a line for each input. */
function madeUpBody(inputs, values) {
  if (!inputs.every(({ shape }) => Array.isArray(shape))) throw new Error("Enter the shape of each input.");
  if (inputs.some(isImageInput)) throw new Error("No image is made up. Type or open a body that has one in base64.");
  const count = sum(inputs, ({ shape }) => elementCount(shape));
  if (count > MOST_MADE_UP_VALUES)
    throw new Error(
      `The page makes up at most ${format.exact(MOST_MADE_UP_VALUES)} values, not ${format.exact(count)}.`);
  let seed = 123456789;
  const random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
  const lines = inputs.map((input) => {
    const { name, datatype, shape } = input, make = elementMaker(input, values);
    const data = Array.from({ length: elementCount(shape) }, () => make(random()));
    return JSON.stringify({ name, datatype, shape, data }).replace(UNPRINTABLE, unicodeEscape);
  });
  return `{"inputs": [\n${lines.join(",\n")}\n]}`;
}

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same JSON as one line of plain ASCII, in which a terminal finds nothing to act on. */
const asciiJson = (text) =>
  text.trim().replace(/[\r\n\t]+/g, " ").replace(/[^ -~]/g, unicodeEscape);

function curlCommand(model, query, data) {
  const header = key ? ' -H "Authorization: Bearer $KEY"' : "";
  return `curl ${shellWord(`${BASE}${model.path}/infer${query}`)}${header} ${data}`;
}

function curlLine(model, body) {
  const data =
    body.length > LONGEST_INLINE_BODY ? "--data-binary @request.json" : `--data-raw ${shellWord(asciiJson(body))}`;
  return curlCommand(model, "", data);
}

/** `onown` hears that the body is now the user's own. */
function requestEditor(model, onown) {
  let body = "";
  const editor = h("textarea", { "aria-label": "Body", spellcheck: "false", oninput: () => own(editor.value) });
  const picker = h("input", { type: "file", accept: ".json", hidden: "", onchange: openFile });
  const curl = h("pre.curl", { tabindex: 0, "aria-label": "curl line" });
  const save = button("Save request.json", () => download("request.json", new Blob([body])));
  const copyButton = button("Copy", copy);

  function set(text) {
    body = text;
    const shown = text.length > LONGEST_EDITED_BODY ? "" : text;
    if (editor.value !== text) editor.value = shown;
    editor.placeholder = text && `${format.bytes(text.length)} of JSON, too long to show. Type or paste to replace it.`;
    save.hidden = text.length <= LONGEST_INLINE_BODY;
    fill(curl, curlLine(model, text));
    fill(copyButton, "Copy");
  }

  function own(text) {
    set(text);
    onown();
  }

  async function openFile() {
    own(await picker.files[0].text());
    picker.value = "";
  }

  /** navigator.clipboard is missing on plain HTTP, unless the host is this machine. */
  function copy() {
    getSelection().selectAllChildren(curl);
    if (document.execCommand("copy")) fill(copyButton, "Copied");
  }

  return {
    element: h("div.pair.request",
      h("section", toolbar("Body", button("Open a file", () => picker.click()), picker), editor),
      h("section", toolbar("From a shell", save, copyButton), curl)),
    set,
    get: () => body,
  };
}
