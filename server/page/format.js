/* Numbers and shapes as text. An unknown figure is null, and never shows as 0. */

const digits = (value, count = 3) => String(Number(value.toPrecision(count)));

function withUnit(value, step, units) {
  if (!Number.isFinite(value)) return "unknown";
  let unit = 0;
  for (; unit < units.length - 1 && Math.round(value) >= step; unit++)
    value /= step;
  return `${digits(value, value < 1000 ? 3 : 4)}\u00a0${units[unit]}`.trim();
}

const format = {
  count: (value) => withUnit(value, 1000, ["", "k", "M", "G", "T"]),
  bytes: (value) => withUnit(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]),
  ns: (value) => withUnit(value, 1000, ["ns", "µs", "ms", "s"]),
  rate: (value) => `${value < 1 ? Number(value.toFixed(2)) : format.count(value)}/s`,
  exact: (value) => value?.toLocaleString("en") ?? "unknown",
  several: (count, noun) => `${format.exact(count)} ${noun}${count === 1 ? "" : "s"}`,

  share(part) {
    if (part > 0 && part < 0.001) return "<0.1%";
    return `${(100 * part).toFixed(part > 0 && part < 0.0995 ? 1 : 0)}%`;
  },

  real(value) {
    if (!Number.isFinite(value)) return String(value ?? NaN);
    const size = Math.abs(value);
    if (Number.isInteger(value) && size < 1e7) return String(value);
    return size >= 1e5 || size < 1e-3 ? value.toExponential(2) : digits(value, 4);
  },

  shape(shape) {
    if (!Array.isArray(shape)) return shape ?? "omitted";
    return shape.map((size) => (size < 0 ? "?" : size)).join("×") || "scalar";
  },

  shapes: (shapes) => shapes.map(format.shape).join(", "),
};

const sum = (items, value = (item) => item) => items.reduce((all, item) => all + value(item), 0);

const largest = (items, value = (item) => item) =>
  items.reduce((most, item) => Math.max(most, value(item)), -Infinity);

const elementCount = (shape) => shape.reduce((count, size) => count * size, 1);
