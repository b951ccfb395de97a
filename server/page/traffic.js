/* Rates and latencies, from the differences between readings of /metrics. */

const POLL_MS = 1000;
const HISTORY_MS = 120_000;
/** A rate is taken over this long, or one request would make a spike. */
const SMOOTHING_MS = 5000;

const SAMPLE = /^nnservd_(?!kernel_)(\w+)\{model="((?:[^"\\]|\\.)*)",version="([^"]*)"(?:,\w+="([^"]*)")?\} (\S+)$/gm;

/** For each model's path, {metric: value}, or {metric: {label: value}} for codes and buckets. */
function parseMetrics(text) {
  const byModel = new Map();
  for (const [, metric, name, version, label, value] of text.matchAll(SAMPLE)) {
    const path = modelPath({ name: name.replace(/\\(.)/g, "$1"), version });
    const metrics = byModel.get(path) ?? byModel.set(path, {}).get(path);
    if (label === undefined) metrics[metric] = Number(value);
    else (metrics[metric] ??= {})[label] = Number(value);
  }
  return byModel;
}

/** As Prometheus estimates it, from cumulative [upper bound, count] pairs. */
function quantile(fraction, buckets) {
  const rank = fraction * buckets.at(-1)[1];
  const index = buckets.findIndex(([, count]) => count >= rank);
  const [low, below] = buckets[index - 1] ?? [0, 0];
  const [high, upTo] = buckets[index];
  return high === Infinity ? low : low + ((high - low) * (rank - below)) / (upTo - below);
}

/** What happened between two readings. Times are in ns, and NaN where no request came. */
function trafficBetween(before, after) {
  const growth = (metric) =>
    Object.entries(after[metric]).map(([label, value]) => [label, value - (before[metric][label] ?? 0)]);
  const seconds = (after.time - before.time) / 1000;
  const codes = growth("requests_total");
  const requests = sum(codes, ([, count]) => count);
  const buckets = growth("request_duration_seconds_bucket")
    .map(([bound, count]) => [bound === "+Inf" ? Infinity : bound * 1e9, count])
    .sort(([a], [b]) => a - b);
  const spent = after.request_duration_seconds_sum - before.request_duration_seconds_sum;
  return {
    time: after.time,
    rate: requests / seconds,
    errors: sum(codes, ([code, count]) => (code === "200" ? 0 : count)) / seconds,
    mean: (1e9 * spent) / requests,
    median: quantile(0.5, buckets),
    p99: quantile(0.99, buckets),
  };
}

/** For each model's path, its latest `readings`, and the `points` made from them. */
let trafficByModel = new Map();

function recordMetrics(text, time) {
  const recorded = new Map();
  for (const [path, metrics] of parseMetrics(text)) {
    const now = { ...metrics, time };
    let { readings = [], points = [] } = trafficByModel.get(path) ?? {};
    const hasRestarted = now.request_duration_seconds_count < readings.at(-1)?.request_duration_seconds_count;
    readings = hasRestarted ? [] : readings.filter((old) => time - old.time < SMOOTHING_MS + POLL_MS / 2);
    points = points.filter((old) => time - old.time <= HISTORY_MS);
    if (readings.length > 0) points.push(trafficBetween(readings[0], now));
    recorded.set(path, { readings: [...readings, now], points });
  }
  trafficByModel = recorded;
}

/** `metrics` is the last reading, and `now` the last point. */
function trafficOf(entry) {
  const { readings = [], points = [] } = trafficByModel.get(modelPath(entry)) ?? {};
  return { metrics: readings.at(-1), now: points.at(-1) ?? { rate: 0, errors: 0 }, points };
}

const latencyText = (ns) => (Number.isFinite(ns) ? format.ns(ns) : "–");
