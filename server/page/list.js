/* A table or tree of any length. It scrolls with the page, and only rows in sight are elements. */

const SPARE_ROWS = 12;
let listCount = 0;

/**
 * `cells(row)` gives the content for each of `columns`, which are {name, title, sorted, onsort}.
 * A tree's rows have `depth`, `parent`, `children` and `open`, and it needs `ontoggle(row, open)`.
 */
function rowList({ label, kind, cells, onselect, ontoggle, tone }) {
  const listId = ++listCount;
  const rowId = (index) => `row-${listId}-${index}`;
  const head = h("div.row.head", { role: "row", "aria-rowindex": 1 });
  const body = h("div.rows", { role: "rowgroup", onclick });
  const element = h(`div.list.${kind}`,
    { role: ontoggle ? "treegrid" : "grid", "aria-label": label, tabindex: 0, onkeydown, onredraw: draw },
    head, body);
  const drawn = new Map();
  let rows = [], columns = [], selected = null;

  const rowHeight = () => parseFloat(getComputedStyle(body).getPropertyValue("--row"));
  const canOpen = (row) => Boolean(ontoggle && row.children.length);

  function rowElement(index) {
    const row = rows[index];
    const content = cells(row);
    const attributes = {
      role: "row",
      id: rowId(index),
      "aria-rowindex": index + 2,
      "aria-selected": String(row === selected),
      "aria-level": ontoggle && row.depth + 1,
      "aria-expanded": canOpen(row) && String(row.open),
      "data-tone": tone?.(row),
      "--index": index,
      "--depth": row.depth,
    };
    return h("div.row", attributes,
      columns.map(({ name }) => h(`div.${name}`, { role: "gridcell" }, content[name])));
  }

  function draw() {
    if (!element.isConnected) return;
    const height = rowHeight();
    const first = Math.max(0, Math.floor(-body.getBoundingClientRect().top / height) - SPARE_ROWS);
    const end = Math.min(rows.length, first + innerHeight / height + 2 * SPARE_ROWS);
    // The selected row always exists, for screen readers and to scroll to.
    const wanted = new Set(rows.includes(selected) ? [rows.indexOf(selected)] : []);
    for (let index = first; index < end; index++) wanted.add(index);
    for (const index of drawn.keys()) if (!wanted.has(index)) erase(index);
    let next = null;
    for (const index of [...wanted].sort((a, b) => b - a)) {
      if (!drawn.has(index)) drawn.set(index, body.insertBefore(rowElement(index), next));
      next = drawn.get(index);
    }
    if (rows.includes(selected)) element.setAttribute("aria-activedescendant", rowId(rows.indexOf(selected)));
    else element.removeAttribute("aria-activedescendant");
  }

  function erase(index) {
    drawn.get(index)?.remove();
    drawn.delete(index);
  }

  function headCell({ name, title, sorted, onsort }) {
    return h(`div.${name}`, { role: "columnheader", "aria-sort": sorted },
      onsort ? button(title, onsort) : title);
  }

  function show(newRows, newColumns) {
    const focused = [...head.children].findIndex((cell) => cell.contains(document.activeElement));
    [rows, columns] = [newRows, newColumns];
    fill(head, columns.map(headCell)).children[focused]?.firstElementChild.focus();
    body.style.setProperty("--count", rows.length);
    element.setAttribute("aria-rowcount", rows.length + 1);
    for (const index of drawn.keys()) erase(index);
    draw();
  }

  /** `block` is where the row goes on the screen, as for scrollIntoView; null does not scroll. */
  function select(row, block = "nearest") {
    for (const changed of [selected, row]) erase(rows.indexOf(changed));
    selected = row;
    draw();
    onselect(row);
    if (block) drawn.get(rows.indexOf(row))?.scrollIntoView({ block });
  }

  /** For a link from elsewhere. The keyboard goes on from the row. */
  function goTo(row) {
    element.focus({ preventScroll: true });
    select(row, "center");
  }

  function onclick({ target }) {
    const row = rows[target.closest(".row")?.getAttribute("aria-rowindex") - 2];
    if (!row) return;
    if (canOpen(row) && (row === selected || !row.open || target.matches(".twist")))
      ontoggle(row, !row.open);
    // On a phone the details would cover what has just opened.
    if (!target.matches(".twist")) select(row);
  }

  function onkeydown(event) {
    if (event.target !== element || event.altKey || event.ctrlKey || event.metaKey) return;
    const at = rows.indexOf(selected), row = rows[at];
    const page = Math.floor((0.8 * innerHeight) / rowHeight());
    const moveTo = (index) => select(rows[Math.max(0, Math.min(index, rows.length - 1))]);
    const toggle = () => (row ? canOpen(row) && ontoggle(row, !row.open) : moveTo(0));
    const action = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      PageDown: () => moveTo(at + page),
      PageUp: () => moveTo(at - page),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      ArrowRight: () => (row?.open && canOpen(row) ? moveTo(at + 1) : toggle()),
      ArrowLeft: () => (row?.open && canOpen(row) ? toggle() : rows.includes(row?.parent) && select(row.parent)),
      Enter: toggle,
      " ": toggle,
      Escape: () => select(null),
    }[event.key];
    if (!action || rows.length === 0) return;
    event.preventDefault();
    action();
  }

  return {
    element,
    show,
    select,
    goTo,
    get selected() {
      return selected;
    },
  };
}

const nameCell = (text, whole = text) => h("span.text", { title: whole }, h("bdi", text));

/** A figure beside a bar of its share. */
function shareCell(text, share, length) {
  return [h("span", text), h("span.share", format.share(share)), h("span.bar", { "--share": length })];
}

/** Tells whatever depends on the size or the position of the screen to draw itself again. */
function redrawAll(selector = ".list, .chart") {
  for (const element of document.querySelectorAll(selector)) element.dispatchEvent(new Event("redraw"));
}
