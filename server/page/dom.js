/* Making elements, and the small parts that every view uses. */

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "line", "text", "title"]);

/**
 * h("a.quiet", {href, onclick, "--share": 0.5}, ...children). The attributes are optional. A string
 * only ever becomes text; null, undefined and false become nothing.
 */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, printable(value));
  }
  return fill(element, children);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** Replaces the children of `element`. */
function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isPresent))
    nodes.append(child instanceof Node ? child : printable(child));
  element.replaceChildren(nodes);
  return element;
}

/** Characters that would hide in a name, or reorder the text around it. */
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const printable = (text) =>
  String(text).replace(UNPRINTABLE, (found) => (found < "\x80" ? `\\x${hex(found, 2)}` : unicodeEscape(found)));

const unicodeEscape = (character) => `\\u${hex(character, 4)}`;

const hex = (character, digits) => character.charCodeAt(0).toString(16).padStart(digits, "0");

/** A long name, which breaks into lines after its slashes. */
const wrapping = (name) => name.split(/(?<=\/)/).map((part) => [part, h("wbr")]);

const button = (label, onclick) => h("button", { type: "button", onclick }, label);

const field = (label, control) => h("label.field", h("span", label), control);

/** `tone` is "bad", "warn", "good" or "plain". */
const notice = (tone, ...children) => h(`div.notice.${tone}`, ...children);

const hint = (...children) => h("p.hint", ...children);

/** A heading, with the tools of what follows it. */
const toolbar = (title, ...tools) => h("div.toolbar", h("h2", title), ...tools);

/** The headline figures of a view: [label, value, remark] for each. */
const figures = (...items) =>
  h("dl.figures", items.filter(isPresent).map(([label, value, remark]) =>
    h("div", h("dt", label), h("dd", value, remark && h("small", remark)))));

const legend = (...items) =>
  h("div.legend", items.map(([color, ...label]) => h(`span.${color}`, h("i"), label)));

/** Radio buttons in one piece, from {value: label}. */
function choice(label, options, onchange) {
  const name = String(Math.random());
  const element = h("div.choice", { role: "radiogroup", "aria-label": label, onchange },
    Object.entries(options).map(([value, text], index) =>
      h("label", h("input", { type: "radio", name, value, checked: index === 0 && "" }), text)));
  const option = (value) => element.querySelector(`[value="${value}"]`);
  return {
    element,
    asField: () => h("div.field", h("span", label), element),
    get value() {
      return element.querySelector(":checked").value;
    },
    set value(wanted) {
      option(wanted).checked = true;
    },
    offer(value, isOffered) {
      option(value).parentElement.hidden = !isOffered;
      if (!isOffered && this.value === value) this.value = Object.keys(options)[0];
    },
  };
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Where a view shows that it waits for the server, and then what went wrong. `run(ask, show)` shows
 * only the answer that was asked for last.
 */
function progress() {
  const element = h("div.progress", { role: "status" });
  let latest = 0;
  async function run(ask, show) {
    const turn = ++latest;
    fill(element).classList.add("busy");
    try {
      const answer = await ask();
      if (turn === latest) show(answer);
    } catch (error) {
      if (turn === latest) fill(element, errorNotice(error));
    }
    if (turn === latest) element.classList.remove("busy");
  }
  return { element, run, isBusy: () => element.classList.contains("busy") };
}

const errorNotice = (error) =>
  notice("bad", error.status && h("strong", `Error ${error.status}. `), error.message);

/** A form of controls whose last one is its button. */
function controls(action, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form.controls", { onsubmit, novalidate: "" }, children, h("button.primary", action));
}
