// Runs in a world of its own, which the page's scripts can neither see nor call. It adds no element and
// no attribute to the page: outlines are a constructed style sheet, which no content security policy forbids.
(() => {
  if (globalThis.isWatched) return;
  globalThis.isWatched = true;
  const tell = (message) => wndlTell(JSON.stringify(message));
  // Only what the user does counts, and no event that the page's own scripts make.
  const on = (types, handle) =>
    types.split(" ").forEach((type) =>
      addEventListener(type, (event) => event.isTrusted && handle(event), { capture: true, passive: type === "wheel" }));

  on("keydown", (event) => {
    const command = shortcutOf(event);
    if (!command) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    tell({ kind: "shortcut", do: command });
  });
  if (window !== top) return;

  const address = location.href.split("#")[0];
  const sheet = new CSSStyleSheet();
  // A box that is switched to show its password is still a password's.
  const secretBoxes = new WeakSet();
  let outlined = [], hovered = null, isPicking = false, timer = null;

  function pathOf(element) {
    const steps = [];
    for (; element.parentElement; element = element.parentElement) {
      const isPlain = /^[a-z][a-z0-9-]*$/.test(element.localName);
      const peers = [...element.parentElement.children].filter((peer) => !isPlain || peer.localName === element.localName);
      const rank = peers.indexOf(element) + 1;
      steps.unshift(isPlain ? `${element.localName}:nth-of-type(${rank})` : `:nth-child(${rank})`);
    }
    return [":root", ...steps].join(" > ");
  }

  function paint() {
    const rule = (paths, style) => (paths.length ? `${paths.join(",")} { ${style} }` : "");
    // What is important in a layer outranks all that is important outside one.
    sheet.replaceSync(`@layer wndl {
      ${rule(outlined, "outline: 2px solid #0d9488 !important; outline-offset: 1px !important")}
      ${rule(isPicking ? ["*"] : [], "cursor: crosshair !important")}
      ${rule(isPicking && hovered ? [hovered] : [], "outline: 2px solid #d97706 !important; background: #fde68a80 !important")}
    }`);
    if (!document.adoptedStyleSheets.includes(sheet)) document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  }

  const shown = () => ({ address, markup: "<!doctype html>" + document.documentElement.outerHTML });

  function report() {
    timer ??= setTimeout(() => {
      timer = null;
      if (document.readyState !== "loading" && !document.hidden) tell({ kind: "shown", ...shown() });
    }, 300);
  }

  on("pointerdown mousedown pointerup mouseup click dblclick auxclick keydown", (event) => {
    const isKey = event.type === "keydown";
    if (!isPicking) {
      if (!isKey && event.type !== "pointerdown") return;
      document.querySelectorAll("input[type=password]").forEach((box) => secretBoxes.add(box));
      tell({ kind: "touched" });
      return;
    }
    if (isKey && !["Escape", "Enter"].includes(event.key)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.key === "Escape") tell({ kind: "cancelled" });
    else if (isKey || event.type === "click") tell({ kind: "picked", path: pathOf(event.target), ...shown() });
  });
  on("wheel", () => tell({ kind: "touched" }));
  on("mouseover", (event) => {
    if (!isPicking) return;
    hovered = pathOf(event.target);
    paint();
  });
  on("input", (event) => {
    const box = event.composedPath()[0];
    if (box.type === "password") secretBoxes.add(box);
    if (typeof box.value === "string" && !["checkbox", "radio"].includes(box.type))
      tell({ kind: "typed", box: box.name || box.id || pathOf(box), value: box.value, isPassword: secretBoxes.has(box) });
  });
  on("DOMContentLoaded visibilitychange", report);
  new MutationObserver(report).observe(document, { childList: true, characterData: true, subtree: true });
  report();

  globalThis.recorder = (paths, picking) => {
    [outlined, isPicking] = [paths, picking];
    if (!picking) hovered = null;
    paint();
  };
})();
