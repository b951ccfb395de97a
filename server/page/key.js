/* The key that the page sends, and the form that asks for one. */

/** It is kept for this tab alone, and never in an address or a cookie. */
const KEY_ITEM = `nnservd key for ${BASE}`;

/** A browser that blocks storage throws. The key then lasts until the page is left. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let key = withStorage((storage) => storage.getItem(KEY_ITEM));

/** False once the server has refused this key the metrics. */
let mayInspect = true;

function setKey(text) {
  key = text;
  mayInspect = true;
  withStorage((storage) => (text ? storage.setItem(KEY_ITEM, text) : storage.removeItem(KEY_ITEM)));
}

const roleNotice = (what) =>
  notice("warn", h("strong", "This key has the role infer. "), `${what} a key with the role inspect or admin.`);

function keyView(wasRefused, onkey) {
  const input = h("input.key", { type: "password", autocomplete: "current-password", spellcheck: "false" });
  // Password managers file the key under this name.
  const account = h("input", { autocomplete: "username", value: "nnservd", hidden: "" });
  const problem = h("div", { role: "status" }, wasRefused && notice("bad", "The server does not know that key."));

  function submit() {
    const typed = input.value.trim();
    if (/^[!-~]+$/.test(typed)) onkey(typed);
    else fill(problem, notice("bad", "A key is one word of ASCII characters, without its role."));
  }

  return {
    element: h("section.card.gate",
      h("h2", "This server needs a key"),
      controls("Continue", submit, account, field("Key", input)),
      problem,
      !isSecureContext && notice("warn", "This page came over plain HTTP, so the network can read the key."),
      hint("The key is kept until this tab is closed.")),
    focus: () => input.focus(),
  };
}
