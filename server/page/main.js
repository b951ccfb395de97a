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
  return (opened.views[name] ??= VIEWS[name][1](opened.model));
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

/** The index is read again only when the metrics show that it may have changed. */
async function refresh() {
  const metrics = await (await ask("metrics")).text();
  recordMetrics(metrics, performance.now());
  const lines = (metric) => String(metrics.match(new RegExp(`^${metric}.*`, "gm")));
  const latest = { start: lines("process_start_time_seconds"), readiness: lines("nnservd_model_ready") };
  const isNewServer = latest.start !== known.start;
  if (isNewServer || latest.readiness !== known.readiness || entries.some(({ state }) => state === "LOADING")) {
    const before = JSON.stringify(entries);
    entries = await askJson("v2/repository/index", "");
    known = latest;
    // It may have other files under the same names.
    if (isNewServer) opened = null;
    if (isNewServer || JSON.stringify(entries) !== before) route();
  }
  current.tick?.();
}

async function poll() {
  if (!document.hidden || !entries) {
    const problem = await refresh().then(() => null, errorNotice);
    // A screen reader would read it out again at each change.
    if ((problem?.textContent ?? "") !== byId("connection").textContent) fill(byId("connection"), problem);
  }
  setTimeout(poll, POLL_MS);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && route());
addEventListener("scroll", () => redrawAll(".list"), { passive: true });
addEventListener("resize", () => redrawAll());
poll();
