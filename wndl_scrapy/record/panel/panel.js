// Draws the view that the recorder sends, and sends back the user's commands. All text goes in as text nodes.
(() => {
  const $ = (id) => document.getElementById(id);
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  // The view that was drawn last.
  let previous = {};

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  // What is on the screen is changed in place, so that a redraw takes no focus, half-typed name or half-made click.
  function fill(parent, fresh) {
    const keys = new Set(fresh.map((node) => node.key));
    const spare = [...parent.childNodes].filter((node) => !node.key || !keys.has(node.key));
    const kept = fresh.map((node) => {
      const old = (node.key && [...parent.childNodes].find((each) => each.key === node.key)) || spare.shift();
      return old?.nodeName === node.nodeName ? update(old, node) : node;
    });
    [...parent.childNodes].filter((node) => !kept.includes(node)).forEach((node) => node.remove());
    kept.forEach((node, n) => parent.childNodes[n] === node || parent.insertBefore(node, parent.childNodes[n] ?? null));
  }

  function update(old, fresh) {
    if (old.nodeType === Node.TEXT_NODE) return old.data === fresh.data ? old : Object.assign(old, { data: fresh.data });
    const isBeingTyped = old.isEdited && old.key === fresh.key;
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    for (const name of ["key", "onclick", "onchange"]) old[name] = fresh[name];
    if (old.localName === "input" && !isBeingTyped) Object.assign(old, { value: fresh.value, checked: fresh.checked, isEdited: false });
    fill(old, [...fresh.childNodes]);
    return old;
  }

  // A column of addresses differs only after the host.
  const cell = (tag, text) => make(tag, { className: text === null ? "none" : "", title: text ?? "" },
    text?.replace(/^https?:\/\/[^/]+(?=\/.)/, "…") ?? "null");

  const fillOf = (filled, count) =>
    make("small", { className: filled ? "" : "bad", title: `Filled in ${filled} of ${counted(count, "record")}` }, `${filled}/${count}`);

  function column({ name, sample, filled }, count) {
    const button = (text, label, onclick) => make("button", { title: label, ariaLabel: label, onclick }, text);
    const onchange = ({ target }) => {
      target.isEdited = false;
      send({ do: "rename", name, to: target.value });
    };
    return make("li", { key: name, className: name === previous.picking?.name ? "picked" : "" },
      make("input", { key: name, value: name, ariaLabel: `Name of ${name}`, spellcheck: false, onchange }),
      cell("span", sample),
      fillOf(filled, count),
      button("Fix", `Correct ${name}`, () => send({ do: "pick", what: "column", name })),
      button("×", `Drop ${name}`, () => send({ do: "drop", name })));
  }

  function table({ columns, rows, count }, showsFill) {
    if (!columns.length) return [];
    const head = ({ name, filled }) => make("th", { scope: "col" }, name, showsFill && fillOf(filled, count));
    return [make("table", {},
      make("thead", {}, make("tr", {}, ...columns.map(head))),
      make("tbody", {}, ...rows.map((row) => make("tr", {}, ...row.map((text) => cell("td", text))))))];
  }

  function step({ name, edge, depth, columns, isPaged, isCurrent, page, isOnly }) {
    const choice = isOnly !== null && make("button",
      { className: "link", onclick: () => send({ do: "only", page, isOnly: !isOnly }) },
      isOnly ? "Every record" : "Only this one");
    const node = make("button",
      { className: "node", disabled: page === null, ariaCurrent: isCurrent ? "step" : null, onclick: () => send({ do: "focus", page }) },
      make("b", {}, name),
      columns && make("small", {}, counted(columns, "column")),
      isPaged && make("small", { className: "loop" }, "↻ next pages"));
    return make("li", { className: `depth-${Math.min(depth, 3)}` },
      make("div", { className: "edge" }, make("span", { title: edge }, edge), choice), node);
  }

  function value({ name, value, isInput }) {
    const onchange = ({ target }) => send({ do: "switch", name, isInput: target.checked });
    const box = make("input", { type: "checkbox", checked: isInput, disabled: value === null, onchange });
    const said = value ?? `not written; set WNDL_INPUT_${name} for a run`;
    return make("li", { key: name }, make("label", {}, box, make("b", {}, name), make("span", {}, said)));
  }

  function about(page) {
    if (!page) return "Browse to the records that you want.";
    const { isCollected, isList, node, table } = page;
    if (isCollected && !table.count) return `The rule of ${node} finds nothing here. Choose the list below, or fix a column.`;
    if (isCollected) return isList ? `${counted(table.count, "record")} for ${node}.` : `One record for ${node}.`;
    const role = node ? "Browse on to the records that you want." : "This page is not in the script.";
    return table.count ? `${role} From this page you could collect:` : role;
  }

  function showPage(page, before) {
    const candidates = page?.candidates ?? [], isCollected = Boolean(page?.isCollected);
    $("about").textContent = about(page);
    fill($("candidates"), [
      make("option", { value: "", disabled: true }, isCollected ? "The script's own rule" : "Collect something else…"),
      ...candidates.map((text, number) => make("option", { value: number }, text)),
    ]);
    $("candidates").value = page?.taken ?? "";
    $("candidates").hidden = candidates.length < (isCollected ? 1 : 2);
    const columns = isCollected ? page.table.columns : [];
    fill($("columns"), columns.map((each) => column(each, page.table.count)));
    fill($("records"), page && (page.isList || !isCollected) ? table(page.table, false) : []);
    $("collect").hidden = isCollected || !candidates.length;
    $("collect").className = page?.isList ? "main" : "";
    $("add").hidden = !page;
    $("next").hidden = !(isCollected && page.isList);
    $("unpage").hidden = !(isCollected && page.isPaged);
    const isAdded = before.picking?.what === "column" && columns.length === (before.page?.isCollected ? before.page.table.columns.length : 0) + 1;
    return isAdded && columns.findIndex(({ name }) => !before.page?.table.columns.some((old) => old.name === name));
  }

  // A new column is brought into view with its name selected, since it most often wants a better one.
  function showNewColumn(number) {
    const item = $("columns").children[number];
    $("records").querySelectorAll("th")[number]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    item?.scrollIntoView({ block: "nearest" });
    item?.animate({ background: ["#fde68a80", "transparent"] }, 2000);
    item?.querySelector("input").focus();
    item?.querySelector("input").select();
  }

  function showTrial(trial, script) {
    $("trial").hidden = !trial;
    const isRunning = trial?.verdict === "running";
    $("try").disabled = isRunning;
    if (!trial) return;
    const rows = counted(trial.table.count, "row");
    $("verdict").textContent = {
      running: `Trying the script: ${counted(trial.pages, "page")} so far…`,
      works: `It works: ${rows} from the first few pages.`,
      doubtful: `It gave ${rows}, but check this:`,
      failed: "It failed.",
    }[trial.verdict] + (trial.script === script ? "" : " The script has changed since.");
    $("trial").className = trial.verdict;
    $("stop").textContent = isRunning ? "Cancel the trial" : "Close";
    fill($("problems"), trial.problems.map((problem) => make("li", {}, problem)));
    fill($("trial-rows"), table(trial.table, true));
    $("summary-box").hidden = !trial.summary;
    $("summary").textContent = trial.summary;
  }

  let beforePicking = null;
  function showPicking(picking) {
    const wasHidden = $("picking").hidden;
    $("picking").hidden = !picking;
    if (picking) {
      $("prompt").textContent = picking.what === "next" ? "In the page, click the link or button to the next page."
        : picking.name ? `In the page, click the right value for ${picking.name}.` : "In the page, click a value to add.";
      $("kinds").hidden = picking.what === "next";
      $("picking").elements.part.value = picking.part;
      $("many").checked = picking.isMany;
    }
    if (picking && wasHidden) {
      beforePicking = document.activeElement;
      $("value").value = "";
      $("value").focus();
    } else if (!picking && !wasHidden) {
      (beforePicking?.isConnected ? beforePicking : $("add")).focus();
    }
  }

  globalThis.show = (view) => {
    const { map = [], notes = [], values = [] } = view, before = previous;
    previous = view;
    document.title = `${view.file} - WNDL recorder`;
    $("file").textContent = view.file;
    $("saved").textContent = view.isSaved ? "Saved" : "Not saved yet";
    $("undo").disabled = !view.canUndo;
    $("redo").disabled = !view.canRedo;
    $("message").textContent = view.message?.text ?? "";
    $("message").className = view.message?.isError ? "bad" : "";
    $("conflict").hidden = !view.message?.isConflict;
    fill($("map"), map.map(step));
    fill($("notes"), notes.map((note) => make("li", {}, note)));
    const added = showPage(view.page, before);
    $("inputs").hidden = !values.length;
    fill($("values"), values.map(value));
    fill($("script"), [new Text(view.script ?? "")]);
    showTrial(view.trial, view.script);
    showPicking(view.picking);
    if (added !== false) showNewColumn(added);
  };

  for (const id of ["undo", "redo", "try", "stop", "save", "reload", "overwrite", "cancel", "unpage"]) $(id).onclick = () => send({ do: id });
  $("add").onclick = () => send({ do: "pick", what: "column" });
  $("next").onclick = () => send({ do: "pick", what: "next" });
  $("collect").onclick = () => send({ do: "take", number: 0 });
  $("candidates").onchange = ({ target }) => send({ do: "take", number: Number(target.value) });
  $("columns").oninput = ({ target }) => (target.isEdited = true);
  $("kinds").onchange = () => send({ ...previous.picking, part: $("picking").elements.part.value, isMany: $("many").checked });
  $("picking").onsubmit = (event) => {
    event.preventDefault();
    send({ do: "point", text: $("value").value });
  };
  onkeydown = (event) => {
    const id = event.key === "Escape" ? (previous.picking ? "cancel" : "stop") : shortcutOf(event);
    if (!id) return;
    event.preventDefault();
    // A name that is being typed counts.
    if (event.key !== "Escape") document.activeElement.blur();
    send({ do: id });
  };
})();
