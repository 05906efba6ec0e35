// Draws the view that the recorder sends, and sends back the user's commands. All text goes in as text nodes.
(() => {
  const $ = (id) => document.getElementById(id);
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const drawn = new Map();

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  // A part is drawn again only when it changes, so that a busy page takes neither the focus nor a half-typed name.
  function fill(id, data, draw) {
    const key = JSON.stringify(data);
    if (drawn.get(id) === key) return;
    drawn.set(id, key);
    const controls = () => [...$(id).querySelectorAll("button, input")];
    const focused = controls().indexOf(document.activeElement);
    $(id).replaceChildren(...draw());
    if (focused >= 0) (controls()[focused] ?? controls().at(-1) ?? $("add")).focus();
  }

  function heading(name) {
    const button = (text, label, onclick) => make("button", { title: label, ariaLabel: label, onclick }, text);
    const box = make("input", { value: name, ariaLabel: `Name of ${name}`, spellcheck: false });
    box.onchange = () => {
      // A name that is refused must be put back.
      drawn.delete("records");
      send({ do: "rename", name, to: box.value });
    };
    return make("div", {}, box,
      button("fix", `Correct ${name}`, () => send({ do: "pick", what: "column", name })),
      button("×", `Drop ${name}`, () => send({ do: "drop", name })));
  }

  function table({ columns, rows }, isEditable, isUpright) {
    if (!columns.length) return [];
    const head = (name, scope) => make("th", { scope }, isEditable ? heading(name) : name);
    const cell = (text) => make("td", { className: text === null ? "none" : "", title: text ?? "" },
      // A column of addresses differs only after the host.
      text?.replace(/^https?:\/\/[^/]+(?=\/.)/, "…") ?? "null");
    if (isUpright) {
      const lines = columns.map((name, n) => make("tr", {}, head(name, "row"), cell(rows[0]?.[n] ?? null)));
      return [make("table", {}, make("tbody", {}, ...lines))];
    }
    return [make("table", {},
      make("thead", {}, make("tr", {}, ...columns.map((name) => head(name, "col")))),
      make("tbody", {}, ...rows.map((row) => make("tr", {}, ...row.map(cell)))))];
  }

  function step({ name, edge, depth, columns, isPaged, isCurrent, page }) {
    const node = make("button",
      { disabled: page === null, ariaCurrent: isCurrent ? "step" : null, onclick: () => send({ do: "focus", page }) },
      make("b", {}, name),
      columns && make("small", {}, counted(columns, "column")),
      isPaged && make("small", { className: "loop" }, "↻ next pages"));
    const item = make("li", {}, make("div", { className: "edge" }, edge), node);
    item.style.marginLeft = `${20 * depth}px`;
    return item;
  }

  function value({ name, value, isInput }) {
    const box = make("input", { type: "checkbox", checked: isInput, disabled: value === null });
    box.onchange = () => {
      drawn.delete("values");
      send({ do: "switch", name, isInput: box.checked });
    };
    const said = value ?? `not written; set WNDL_INPUT_${name} for a run`;
    return make("li", {}, make("label", {}, box, make("b", {}, name), make("span", {}, said)));
  }

  function about(page) {
    if (!page) return "Browse to the records that you want.";
    const { isCollected, isList, node, table } = page;
    if (isCollected && !table.count) return `The rule of ${node} finds nothing here. Take a list, or fix a column.`;
    if (isCollected) return isList ? `${counted(table.count, "record")} for ${node}.` : `One record for ${node}.`;
    const role = node ? "Browse on to the records that you want." : "This page is not in the script.";
    return table.count ? `${role} From this page you could collect:` : role;
  }

  function showPage(page) {
    const candidates = page?.candidates ?? [], isCollected = Boolean(page?.isCollected);
    $("about").textContent = about(page);
    fill("candidates", [candidates, page?.taken], () => [
      make("option", { value: "", disabled: true }, isCollected ? "The script's own rule" : "Collect something else…"),
      ...candidates.map((text, number) => make("option", { value: number }, text)),
    ]);
    $("candidates").value = page?.taken ?? "";
    $("candidates").hidden = candidates.length < (isCollected ? 1 : 2);
    fill("records", [page?.table, isCollected], () => (page ? table(page.table, isCollected, !page.isList) : []));
    $("collect").hidden = isCollected || !candidates.length;
    $("collect").className = page?.isList ? "main" : "";
    $("add").hidden = !page;
    $("next").hidden = !(isCollected && page.isList);
    $("unpage").hidden = !(isCollected && page.isPaged);
  }

  function showTrial(trial, script) {
    $("trial").hidden = !trial;
    $("try").ariaBusy = String(Boolean(trial?.isRunning));
    if (!trial) return;
    const hasFailed = !trial.isRunning && !trial.hasWorked;
    const verdict = trial.isRunning ? "Running the script on a few pages…"
      : hasFailed ? "It failed." : `It works: ${counted(trial.table.count, "row")} from the first few pages.`;
    $("verdict").textContent = verdict + (trial.script === script ? "" : " The script has changed since.");
    $("verdict").className = hasFailed ? "bad" : "";
    $("summary-box").hidden = trial.isRunning;
    fill("trial-rows", trial, () => {
      $("summary").textContent = trial.lines?.join("\n") ?? "";
      $("summary-box").open = hasFailed;
      $("trial").scrollIntoView();
      return trial.table ? table(trial.table, false, false) : [];
    });
  }

  let beforePicking = null;
  function showPicking(picking) {
    const wasHidden = $("picking").hidden;
    $("picking").hidden = !picking;
    if (picking) {
      $("prompt").textContent = picking.what === "next" ? "In the page, click the link or button to the next page."
        : picking.name ? `In the page, click the right value for ${picking.name}.` : "In the page, click a value to add.";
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
    const { map = [], notes = [], values = [] } = view;
    $("file").textContent = view.file;
    $("saved").textContent = view.isSaved ? "Saved" : "Not saved yet";
    $("undo").disabled = !view.canUndo;
    $("message").textContent = view.message?.text ?? "";
    $("message").className = view.message?.isError ? "bad" : "";
    fill("map", map, () => map.map(step));
    fill("notes", notes, () => notes.map((note) => make("li", {}, note)));
    showPage(view.page);
    $("inputs").hidden = !values.length;
    fill("values", values, () => values.map(value));
    $("script").textContent = view.script ?? "";
    showTrial(view.trial, view.script);
    showPicking(view.picking);
  };

  for (const id of ["undo", "try", "save", "cancel", "unpage"]) $(id).onclick = () => send({ do: id });
  $("add").onclick = () => send({ do: "pick", what: "column" });
  $("next").onclick = () => send({ do: "pick", what: "next" });
  $("collect").onclick = () => send({ do: "take", number: 0 });
  $("candidates").onchange = ({ target }) => send({ do: "take", number: Number(target.value) });
  $("picking").onsubmit = (event) => {
    event.preventDefault();
    send({ do: "point", text: $("value").value });
  };
  onkeydown = (event) => {
    // The panel has no address to be loaded from again.
    if (event.key === "F5" || ((event.ctrlKey || event.metaKey) && event.code === "KeyR")) event.preventDefault();
    const id = event.key === "Escape" ? "cancel"
      : event.altKey ? { KeyZ: "undo", KeyT: "try" }[event.code]
      : (event.ctrlKey || event.metaKey) && event.code === "KeyS" && "save";
    if (!id) return;
    event.preventDefault();
    // A name that is being typed counts.
    if (id !== "cancel") document.activeElement.blur();
    $(id).click();
  };
})();
