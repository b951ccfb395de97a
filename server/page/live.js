/* The view of a model's traffic while the page is open. */

const STAGES = [
  ["queue_ns", "amber", "queue"],
  ["decode_ns", "teal", "decode"],
  ["compute_ns", "blue", "compute"],
  ["encode_ns", "violet", "encode"],
];

/** The live profile takes a worker, so it is asked for less often than the metrics. */
const STAGES_POLL_MS = 5000;

function stageBar({ requests, findings }) {
  const total = sum(STAGES, ([key]) => requests[key].mean);
  return [
    h("div.stages", STAGES.map(([key, color]) => h(`i.${color}`, { "--share": requests[key].mean / total }))),
    legend(...STAGES.map(([key, color, label]) => [color, label, h("b", format.ns(requests[key].mean))])),
    hint(`Means of the last ${format.several(requests.sampled, "request")}.`),
    findings.filter(({ kind }) => kind === "codec" || kind === "queue").map(({ text }) => notice("warn", text)),
  ];
}

function liveView(model) {
  const overview = h("div");
  const stages = h("div", hint("This model has answered no request yet."));
  const charts = [
    timeChart("Rate", [["rate", "blue", "requests"], ["errors", "red", "errors"]], format.rate, linearAxis),
    timeChart("Latency", [["mean", "blue", "mean"], ["median", "teal", "p50"], ["p99", "violet", "p99"]],
      format.ns, latencyAxis),
  ];
  let asked = { time: -Infinity, answered: 0 };

  async function refreshStages(answered) {
    if (answered === asked.answered || performance.now() - asked.time < STAGES_POLL_MS) return;
    asked = { time: Infinity, answered };
    const content = await askJson(`${model.path}/profile`).then(stageBar).catch(errorNotice);
    asked.time = performance.now();
    fill(stages, content);
  }

  function tick() {
    const { metrics, now, points } = trafficOf(model.entry);
    if (!metrics) return;
    const total = metrics.request_duration_seconds_count, answered = metrics.requests_total[200];
    fill(overview, figures(
      ["Requests", format.rate(now.rate), `${format.exact(total)} in all`],
      ["Errors", format.rate(now.errors), `${format.exact(total - answered)} in all`],
      ["Mean latency", latencyText(now.mean)],
      ["Waiting now", format.exact(metrics.queue_depth)]));
    for (const each of charts) each.show(points);
    refreshStages(answered);
  }

  const kernelsLink = h("a", { href: model.href("profile", { input: "live" }) }, "See the kernels");
  return {
    element: h("div", overview,
      h("div.pair", charts.map((each) => each.element)),
      hint("Each point covers five seconds. p50 and p99 are estimates from the buckets of /metrics."),
      h("section.card", toolbar("Where a request's time goes", kernelsLink), stages)),
    tick,
  };
}
