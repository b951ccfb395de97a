/* The list of models. */

const STATES = {
  READY: ["good", "Ready"],
  LOADING: ["warn", "Loading"],
  UNLOADING: ["warn", "Unloading"],
  UNAVAILABLE: ["bad", "Not ready"],
};

function stateLabel({ state }) {
  const [tone, text] = STATES[state];
  return h(`span.state.${tone}`, h("i"), text);
}

function sparkline(points) {
  const x = timeAxis(points, 1, 199).scale;
  const y = linearScale(0, Math.max(1, largest(points, ({ rate }) => rate)), 23, 1);
  return h("svg.spark", { viewBox: "0 0 200 24", "aria-hidden": "true" },
    points.some(({ rate }) => rate > 0) && h("path.line.blue", { d: linePath(points, "rate", x, y) }));
}

function modelTraffic(entry) {
  const { metrics, now, points } = trafficOf(entry);
  const cell = (label, value, tone = "plain") => h(`div.${tone}`, h("b", value), h("small", label));
  return [
    sparkline(points),
    cell("requests", format.rate(now.rate)),
    cell("errors", format.rate(now.errors), now.errors > 0 ? "bad" : "plain"),
    cell("latency", latencyText(now.mean)),
    cell("memory", format.bytes(metrics?.model_memory_bytes)),
  ];
}

function modelsView(entries) {
  const live = new Map();
  const items = entries.map((entry) => {
    if (entry.state === "READY" && mayInspect) live.set(entry, h("div.traffic"));
    return h("li",
      h("div.identity",
        h("a", { href: placeHref(entry, firstView()) }, entry.name),
        h("div", stateLabel(entry), aside(`version ${entry.version}`))),
      live.get(entry),
      entry.reason && h("p.reason", entry.reason));
  });
  const empty = notice("plain", "There are no models. Start the server with ",
    h("code", "nnservd serve MODEL"), " or ", h("code", "--models FOLDER"), ".");
  return {
    element: h("div",
      !mayInspect && roleNotice("It may send trial requests. Summaries, profiles and traffic need"),
      items.length > 0 ? h("ul.models", items) : empty),
    tick: () => live.forEach((element, entry) => fill(element, modelTraffic(entry))),
  };
}
