/* The view of where the time goes: findings, ranked bars and the roofline. */

const slowestFirst = (rows) => rows.toSorted((a, b) => b.share - a.share);

/** Gives each kernel its `index` and the `label` of its main layer, and ranks them. */
function rankProfile(profile, tree) {
  profile.kernels.forEach((kernel, index) =>
    Object.assign(kernel, { index, label: kernel.layers[0] ?? kernel.name }));
  return Object.assign(profile, { tree, ranked: slowestFirst(profile.kernels) });
}

/** The totals by module, each before those within it, and the slower of two neighbours first. */
function moduleRows({ by_module }) {
  const path = [{ children: [] }];
  for (const total of by_module) {
    const outer = path[total.depth - 1];
    const label = nameWithin(total.name, outer.name) || "(in no module)";
    path[total.depth] = { ...total, depth: total.depth - 1, label, children: [] };
    outer.children.push(path[total.depth]);
  }
  return flatten(path[0].children, () => true, slowestFirst);
}

function kernelsOfRow(profile, row) {
  if (row.implementation) return [row];
  if (!row.children) return profile.ranked.filter(({ name }) => name === row.name);
  const modules = new Set(profile.by_module.map(({ name }) => name));
  return profile.ranked.filter((kernel) => stagesOf(kernel).some(({ layer }) => {
    const within = holdersOf(profile.tree, layer).map(({ name }) => name).filter((name) => modules.has(name));
    return row.name === "" ? within.length === 0 : within.includes(row.name);
  }));
}

function profileCells(row, longest) {
  const fused = row.layers?.length - 1;
  const color = BOUND_COLORS[row.bound] ?? "grey";
  return {
    name: [nameCell(row.label ?? row.name), fused > 0 && h("span.more", `+${fused}`)],
    type: row.implementation
      ? [row.name, row.implementation === "reference" && h("span.tag.warn", "reference")]
      : format.exact(row.calls),
    time: h(`div.${color}`, { "--solid": row.time_ns && row.time_ns.median / row.time_ns.mean },
      shareCell(format.ns(row.time_ns?.mean ?? row.mean_ns), row.share, row.share / longest)),
    rate: row.gflops > 0 && digits(row.gflops),
    peak: row.peak_fraction > 0 && format.share(row.peak_fraction),
  };
}

function kernelDetails(model, kernel) {
  const { time_ns: time } = kernel;
  return [
    kernel.label,
    `${kernel.name}, by ${kernel.implementation}`,
    facts(
      ["Mean time", format.ns(time.mean), aside(format.share(kernel.share))],
      ["Median", format.ns(time.median)],
      ["Min to p99", `${format.ns(time.min)} to ${format.ns(time.p99)}`],
      kernel.calls !== 1 && ["Calls", format.exact(kernel.calls)],
      kernel.threads > 1 && ["Threads", kernel.threads, aside(`${format.ns(kernel.wait_ns)} waiting`)],
      kernel.gflops > 0 && ["Work", `${format.count(kernel.flops)} FLOPs`, aside(`${digits(kernel.gflops)} GFLOP/s`)],
      ["Moves", format.bytes(kernel.bytes_moved), aside(`${format.bytes(kernel.total_bytes)} live after`)],
      kernel.peak_fraction > 0 && ["Reaches", `${format.share(kernel.peak_fraction)} of the ${kernel.bound} limit`],
      ["Inputs", format.shapes(kernel.input_shapes)],
      ["Outputs", format.shapes(kernel.output_shapes)]),
    kernel.stages && section("Stages, by their arithmetic",
      facts(...kernel.stages.map(({ layer, share }) => [format.share(share), layerLink(model, layer)]))),
    section("Layers", kernel.layers.map((name) => h("div.text", { title: name }, h("bdi", layerLink(model, name))))),
  ];
}

function totalDetails(model, row, kernels) {
  const line = (kernel) => [format.ns(kernel.time_ns.mean), kernelLink(model, kernel, kernel.label)];
  return [
    row.name || row.label,
    format.several(kernels.length, "kernel"),
    facts(["Mean time", format.ns(row.mean_ns), aside(format.share(row.share))], ["MACs", format.count(row.macs)]),
    section("The slowest", facts(...kernels.slice(0, 8).map(line))),
  ];
}

function profileOverview(model, profile) {
  const { total_ns: total, kernels, findings } = profile;
  const target = (index) => [kernels[index].label, kernelLink(model, kernels[index], kernels[index].label)];
  return [
    figures(
      ["Median run", format.ns(total.median), `of ${format.several(profile.runs, "run")}`],
      ["99th percentile", format.ns(total.p99)],
      ["Kernels", format.exact(kernels.length), `${profile.isa}, ${format.several(profile.threads, "thread")}`],
      ["Peak activations", format.bytes(profile.peak_bytes)]),
    findings.length > 0 && h("ul.findings", { "aria-label": "Findings" }, findings.map((finding) =>
      h("li", findingText(finding.text, finding.kernels.map(target))))),
  ];
}

const profileColumns = (title, isTotal) => [
  { name: "name", title },
  { name: "type", title: isTotal ? "Calls" : "Kernel" },
  { name: "time", title: isTotal ? "Mean time" : "Mean time (solid: median)" },
  { name: "rate", title: "GFLOP/s" },
  { name: "peak", title: isTotal ? "" : "Of limit" },
];

function profileView(model) {
  let profile = null, askAs = null, longest = 1;

  const status = progress();
  const shapes = shapeFields(model);
  const runs = h("input.runs", { value: 20, inputmode: "numeric" });
  const runsField = field("Runs", runs);
  const source = choice("Input", { madeUp: "Made up", trial: "Trial request", live: "Live traffic" }, showControls);
  const grouping = choice("Group", { kernels: "One by one", names: "By kernel", modules: "By module" }, showRows);
  const overview = h("div");
  const idle = notice("plain", "A profile times each kernel that the engine runs. ",
    "It waits in the model's queue like any request, and stops within ten seconds.");
  const details = inspector(() => list.goTo(null));
  const plot = roofline(reveal);
  const list = rowList({
    label: "Kernels, the slowest first", kind: "kernels", cells: (row) => profileCells(row, longest), onselect: inspect,
  });
  const content = h("div.split", { hidden: "" }, overview,
    h("section.ranking", toolbar("Slowest first", grouping.element, button("Save trace", saveTrace)), list.element),
    h("div.side.first", plot.element, details.element));

  function showControls() {
    shapes.element.hidden = source.value !== "madeUp";
    runsField.hidden = source.value === "live";
  }

  function showRows() {
    const [title, rows] = {
      kernels: () => ["Layer", profile.ranked],
      names: () => ["Kernel", profile.by_kernel],
      modules: () => ["Module", moduleRows(profile)],
    }[grouping.value]();
    longest = largest(rows, (row) => row.share);
    list.show(rows, profileColumns(title, rows !== profile.ranked));
    list.select(isNarrow() ? null : rows[0] ?? null, null);
  }

  function inspect(row) {
    const kernels = row ? kernelsOfRow(profile, row) : [];
    plot.show(profile.ranked, kernels);
    if (!row) details.rest();
    else details.show(...(row.implementation ? kernelDetails(model, row) : totalDetails(model, row, kernels)));
  }

  function reveal(kernel) {
    grouping.value = "kernels";
    showRows();
    list.goTo(kernel);
  }

  /** A function that asks for the profile which the controls now describe, in a given format. */
  function profileRequest() {
    const path = `${model.path}/profile?runs=${encodeURIComponent(runs.value.trim())}`;
    const { trialBody } = model, query = model.shapeQuery();
    if (source.value === "live") return (form) => ask(`${model.path}/profile?format=${form}`);
    if (source.value === "madeUp") return (form) => ask(`${path}&format=${form}&${query}`, "");
    if (!trialBody) throw new Error("There is no trial request yet. Send one from the Trial view.");
    return (form) => ask(`${path}&format=${form}`, trialBody);
  }

  function run() {
    status.run(async () => {
      const request = profileRequest();
      const answer = await (await request("json")).json();
      return [rankProfile(answer, await model.tree()), request];
    }, (answer) => {
      [profile, askAs] = answer;
      const hasRun = profile.runs > 0;
      model.profile = hasRun ? profile : null;
      fill(overview, profileOverview(model, profile));
      fill(idle, "This model has answered no request yet.").hidden = hasRun;
      content.hidden = !hasRun;
      grouping.offer("modules", profile.by_module.some(({ name }) => name !== ""));
      showRows();
    });
  }

  function saveTrace() {
    status.run(async () => (await askAs("trace")).blob(), (blob) => download(`${model.entry.name}-trace.json`, blob));
  }

  function show({ kernel, input }) {
    shapes.show();
    // An error in the shapes will come again, in its place, when the profile is run.
    model.tree().then(({ summary }) => shapes.show(summary), () => {});
    if (profile?.kernels[kernel]) reveal(profile.kernels[kernel]);
    if (input !== "live") return;
    source.value = input;
    showControls();
    run();
  }

  const form = controls("Run profile", run, source.asField(), shapes.element, runsField);
  return { element: h("div", form, status.element, idle, content), show };
}
