/* Shows the view that the address names, and keeps it up to date. */

/** A view has an `element`, and may have `show(place)` and, for each reading of metrics, `tick()`. */
const VIEWS = {
  summary: ["Summary", summaryView],
  profile: ["Profile", profileView],
  live: ["Live", liveView],
  trial: ["Trial", trialView],
};

const byId = (id) => document.getElementById(id);

/** The repository's index. */
let entries = null;
/** The model that was opened last, and those of its views that have been seen. */
let opened = null;
let current = null;

const firstView = () => (mayInspect ? "summary" : "trial");

function showHeader(entry, active, title) {
  document.title = printable(entry ? `${title} · ${VIEWS[active][0]} · nnservd` : "nnservd");
  fill(byId("title"), title);
  fill(byId("subtitle"), entry && [stateLabel(entry), aside(`version ${entry.version}`)]);
  const hadFocus = byId("views").contains(document.activeElement);
  const names = entry?.state === "READY" ? Object.keys(VIEWS) : [];
  fill(byId("views"), names.map((name) =>
    h("a", { href: placeHref(entry, name), "aria-current": name === active && "page" }, VIEWS[name][0])));
  if (hadFocus) byId("views").querySelector("[aria-current]")?.focus();
}

function viewOf(entry, name) {
  const isOpen = opened?.model.path === modelPath(entry) && opened.model.entry.state === entry.state;
  if (!isOpen) opened = { model: openModel(entry), views: {} };
  const make = mayInspect || name === "trial" ? VIEWS[name][1] : () => ({ element: roleNotice("This view needs") });
  return (opened.views[name] ??= make(opened.model));
}

function route() {
  if (!entries) return;
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const entry = entries.findLast(({ name, version }) => name === place.model && version === (place.version ?? version));
  const name = entry?.state === "READY" && Object.hasOwn(VIEWS, place.view) ? place.view : "summary";
  showHeader(entry, name, entry?.name ?? "Models");

  const view = entry ? viewOf(entry, name) : modelsView(entries);
  if (view !== current) {
    if (current) current.scroll = scrollY;
    const hadFocus = byId("main").contains(document.activeElement);
    const missing = !entry && place.model && notice("bad", `There is no model “${place.model}” of that version.`);
    fill(byId("main"), missing, view.element);
    if (hadFocus) byId("main").focus();
    scrollTo(0, view.scroll ?? 0);
    current = view;
  }
  view.show?.(place);
  view.tick?.();
  redrawAll();
}

let known = {};
let pollCount = 0;
/** A reload that failed shows only in the index. */
const POLLS_PER_INDEX = 10;

/** Null for a key that may not read them. */
async function readMetrics() {
  try {
    return mayInspect ? await (await ask("metrics")).text() : null;
  } catch (error) {
    if (error.status !== 403) throw error;
    return null;
  }
}

/** The index is read again only when the metrics show that it may have changed, or there are none. */
async function refresh(isCurrent) {
  const metrics = await readMetrics();
  if (!isCurrent()) return;
  const hasLostRole = mayInspect && metrics === null;
  mayInspect = metrics !== null;
  recordMetrics(metrics ?? "", performance.now());
  const lines = (metric) => String(metrics?.match(new RegExp(`^${metric}.*`, "gm")));
  const latest = { start: lines("process_start_time_seconds"), readiness: lines("nnservd_model_ready") };
  const isNewServer = hasLostRole || latest.start !== known.start;
  const isStale = isNewServer || !mayInspect || latest.readiness !== known.readiness;
  if (isStale || ++pollCount % POLLS_PER_INDEX === 0 || entries.some(({ state }) => state.endsWith("LOADING"))) {
    const before = JSON.stringify(entries);
    const index = await askJson("v2/repository/index", "");
    if (!isCurrent()) return;
    entries = index;
    known = latest;
    // It may have other files under the same names.
    if (isNewServer) opened = null;
    if (isNewServer || JSON.stringify(entries) !== before) route();
  }
  current.tick?.();
}

function showProblem(problem) {
  // A screen reader would read it out again at each change.
  if ((problem?.textContent ?? "") !== byId("connection").textContent) fill(byId("connection"), problem);
}

/** Counts the keys that have been tried. Answers for an earlier one are ignored. */
let keyTurn = 0;

async function poll(turn) {
  const isCurrent = () => turn === keyTurn;
  if (isCurrent() && (!document.hidden || !entries)) {
    const error = await refresh(isCurrent).then(() => null, (thrown) => thrown);
    if (isCurrent() && error?.wantsKey) askForKey(key !== null);
    else if (isCurrent()) showProblem(error && errorNotice(error));
  }
  if (isCurrent()) setTimeout(poll, POLL_MS, turn);
}

/** Drops all that the last key has shown. */
function changeKey(text) {
  setKey(text);
  keyTurn++;
  entries = opened = current = null;
  known = {};
  byId("forget").hidden = !key;
}

function useKey(text) {
  changeKey(text);
  poll(keyTurn);
}

function askForKey(wasRefused) {
  changeKey(null);
  showHeader(null, null, "Key");
  showProblem(null);
  const view = keyView(wasRefused, useKey);
  fill(byId("main"), view.element);
  view.focus();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && route());
addEventListener("scroll", () => redrawAll(".list"), { passive: true });
addEventListener("resize", () => redrawAll());
byId("forget").addEventListener("click", () => useKey(null));
useKey(key);
