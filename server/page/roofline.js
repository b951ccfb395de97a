/* Each kernel's rate against its arithmetic for a byte, under the limits of the CPU. */

const MOST_DOTS = 300;

const BOUND_COLORS = { compute: "blue", memory: "amber" };

const intensityOf = (kernel) => kernel.flops / kernel.bytes_moved;
const ridgeOf = (kernel) => kernel.limit_gflops / kernel.limit_gbps;
const isOnRoofline = (kernel) => kernel.gflops > 0 && kernel.bytes_moved > 0 && ridgeOf(kernel) > 0;

/** A scale that leaves room around `values`, and its ticks at the powers of ten. */
function decades(values, from, to) {
  const low = Math.min(...values) / 2, high = Math.max(...values) * 2.5;
  const scale = logScale(low, high, from, to);
  const ticks = [];
  for (let power = Math.ceil(Math.log10(low)); 10 ** power <= high; power++)
    ticks.push([scale(10 ** power), digits(10 ** power)]);
  return { low, scale, ticks };
}

/** The limits differ with a kernel's method, cache and cores, so these are one kernel's. */
function roof(kernel, x, y, area) {
  const start = Math.max(x.low, y.low / kernel.limit_gbps);
  const [x0, y0] = [x.scale(start), y.scale(start * kernel.limit_gbps)];
  const [x1, y1] = [x.scale(ridgeOf(kernel)), y.scale(kernel.limit_gflops)];
  const degrees = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
  const slant = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${degrees})`;
  return h("g.roof",
    h("path", { d: `M${x0} ${y0}L${x1} ${y1}H${area.right}` }),
    h("text", { x: Math.min(x1, area.right - 80), y: y1 - 7 }, `${digits(kernel.limit_gflops)} GFLOP/s`),
    h("text", { transform: slant, y: -7, "text-anchor": "middle" }, `${digits(kernel.limit_gbps)} GB/s`));
}

function roofline(onselect) {
  let ranked = [], marked = new Set();
  const caption = hint();

  const plot = chart("Roofline of the kernels", (area) => {
    const all = ranked.filter(isOnRoofline);
    const chosen = all.filter((kernel) => marked.has(kernel)).slice(0, MOST_DOTS);
    const dots = [...all.slice(0, MOST_DOTS).filter((kernel) => !marked.has(kernel)), ...chosen];
    fill(caption, "GFLOP/s against FLOPs per byte. Area is time.",
      all.length > MOST_DOTS && ` These are the slowest ${MOST_DOTS}.`,
      all.length > 1 && " The roof is the selected kernel's; others have their own.",
      all.length === 0 && " No kernel here does arithmetic.");
    if (all.length === 0) return [];

    const inner = { ...area, left: 38 };
    const x = decades(dots.flatMap((kernel) => [intensityOf(kernel), ridgeOf(kernel)]), inner.left, inner.right);
    const y = decades(dots.flatMap((kernel) => [kernel.gflops, kernel.limit_gflops]), inner.bottom, inner.top);
    const dot = (kernel) =>
      h(`circle.${BOUND_COLORS[kernel.bound]}`, {
        cx: x.scale(intensityOf(kernel)),
        cy: y.scale(kernel.gflops),
        r: Math.max(2.5, 10 * Math.sqrt(kernel.share / all[0].share)),
        "data-marked": marked.has(kernel) && (marked.size === 1 ? "alone" : "group"),
        onclick: () => onselect(kernel),
      }, h("title", `${kernel.label}: ${format.ns(kernel.time_ns.mean)}`));
    return [axes(inner, x.ticks, y.ticks), dots.map(dot), roof(chosen[0] ?? all[0], x, y, inner)];
  });

  return {
    element: h("section.card.roofline",
      toolbar("Roofline", legend(...Object.entries(BOUND_COLORS).map(([bound, color]) => [color, `${bound} bound`]))),
      plot.element, caption),
    /** Both are kernels, the slowest first. */
    show(newRanked, newMarked) {
      [ranked, marked] = [newRanked, new Set(newMarked)];
      plot.draw();
    },
  };
}
