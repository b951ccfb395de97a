/* Axes, and lines over time. */

const CHART_MARGIN = { left: 52, right: 12, top: 10, bottom: 24 };

/**
 * An SVG that is drawn in real pixels, so that its text has one size at any width. `paint` gets the
 * edges of the plotting area, and returns the elements.
 */
function chart(label, paint) {
  const element = h("svg.chart", { role: "img", "aria-label": label, onredraw: draw });
  function draw() {
    const { width, height } = element.getBoundingClientRect();
    const { left, right, top, bottom } = CHART_MARGIN;
    if (width > 0) fill(element, paint({ left, right: width - right, top, bottom: height - bottom }));
  }
  return { element, draw };
}

const linearScale = (low, high, from, to) => (value) =>
  from + ((to - from) * (value - low)) / (high - low);

function logScale(low, high, from, to) {
  const linear = linearScale(Math.log(low), Math.log(high), from, to);
  return (value) => linear(Math.log(value));
}

/** The ticks are [position, label] pairs. */
function axes({ left, right, bottom }, xTicks, yTicks) {
  const anchor = (x) => (x > right - 10 ? "end" : x < left + 10 ? "start" : "middle");
  return h("g.axes",
    yTicks.map(([y, label]) => [
      h("line", { x1: left, x2: right, y1: y, y2: y }),
      h("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, label),
    ]),
    h("line", { x1: left, x2: right, y1: bottom, y2: bottom }),
    xTicks.map(([x, label]) => [
      h("line", { x1: x, x2: x, y1: bottom, y2: bottom + 4 }),
      h("text", { x, y: bottom + 18, "text-anchor": anchor(x) }, label),
    ]));
}

/** An axis has a `scale` from values to positions, and `ticks`. This one starts at 0. */
function linearAxis(values, from, to) {
  const most = Math.max(1, ...values);
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = unit * [1, 2, 5, 10].find((factor) => 4 * factor * unit >= most);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
  return { scale: linearScale(0, ticks.at(-1), from, to), ticks };
}

/** Whole powers of ten, so that one slow request does not flatten the rest. */
function latencyAxis(values, from, to) {
  const powers = values.length > 0 ? values.map(Math.log10) : [5, 7.5];
  const low = Math.floor(Math.min(...powers)), high = Math.floor(Math.max(...powers)) + 1;
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));
  return { scale: logScale(ticks[0], ticks.at(-1), from, to), ticks };
}

/** It ends at the last point, and covers more `seconds` as the history grows. */
function timeAxis(points, from, to) {
  const end = points.at(-1)?.time ?? 0, age = end - (points[0]?.time ?? 0);
  const span = [HISTORY_MS / 4, HISTORY_MS / 2].find((enough) => enough >= age) ?? HISTORY_MS;
  return { scale: linearScale(end - span, end, from, to), seconds: span / 1000 };
}

/** The line breaks where there is no value, or where the page was not watching. */
function linePath(points, key, x, y) {
  return points.map((point, index) => {
    if (!Number.isFinite(point[key])) return "";
    const before = points[index - 1];
    const joins = Number.isFinite(before?.[key]) && point.time - before.time < SMOOTHING_MS;
    return `${joins ? "L" : "M"}${x(point.time).toFixed(1)} ${y(point[key]).toFixed(1)}h0`;
  }).join("");
}

/** `series` are [key, color, label]. Pointing reads off values. */
function timeChart(title, series, text, axis) {
  const values = h("div");
  let points = [], pointerX = null;

  const plot = chart(title, (area) => {
    const known = points.flatMap((point) => series.map(([key]) => point[key])).filter((value) => value > 0);
    const { scale: y, ticks } = axis(known, area.bottom, area.top);
    const { scale: x, seconds } = timeAxis(points, area.left, area.right);
    const pointed = pointerX !== null && points.find(({ time }) => x(time) >= pointerX);
    const read = (key) => (pointed || points.at(-1))?.[key];
    fill(values, legend(...series.map(([key, color, label]) =>
      [color, label, h("b", Number.isFinite(read(key)) ? text(read(key)) : "–")])));
    const middle = (area.left + area.right) / 2;
    const moments = [[area.left, `${seconds} s ago`], [middle, `${seconds / 2} s ago`], [area.right, "now"]];
    return [
      axes(area, moments, ticks.map((tick) => [y(tick), tick ? text(tick) : "0"])),
      series.toReversed().map(([key, color]) => h(`path.line.${color}`, { d: linePath(points, key, x, y) })),
      pointed && h("path.pointer", { d: `M${x(pointed.time)} ${area.top}V${area.bottom}` }),
    ];
  });

  function point(event) {
    const x = event.clientX - plot.element.getBoundingClientRect().left;
    pointerX = event.type === "pointermove" ? x : null;
    plot.draw();
  }

  return {
    element: h("section.card", { onpointermove: point, onpointerleave: point },
      toolbar(title, values), plot.element),
    show(newPoints) {
      points = newPoints;
      plot.draw();
    },
  };
}
