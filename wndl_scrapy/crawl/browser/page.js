// Runs in each document before its own scripts. visit.py calls the functions of window.__wndl.
(() => {
  const MARK = "data-wndl";
  const HIDDEN_MARK = "$HIDDEN_MARK";
  const NEVER_SHOWN = "head, head *, script, style, template, input, option, optgroup, datalist";
  const REPEATS_OF_A_TIMER = 5;
  // Less than a screenful, so that a list that drops its old records always shows some of them again.
  const SCROLL_STEP = 0.8;

  // A timer that is about to fire may bring records. One that keeps setting itself is a clock.
  const timers = new Map();
  const fired = new Map();
  const { setTimeout: set, setInterval: setRepeated, clearTimeout: clear, clearInterval: clearRepeated } = window;
  window.setTimeout = (callback, delay, ...rest) => {
    const timer = { origin: new Error().stack, delay: Number(delay) || 0 };
    const id = set(() => {
      timers.delete(id);
      const { times, delay } = fired.get(timer.origin) ?? { times: 0, delay: 0 };
      fired.set(timer.origin, { times: times + 1, delay: delay + timer.delay });
      typeof callback === "function" ? callback.apply(window, rest) : window.eval(callback);
    }, delay);
    timers.set(id, timer);
    return id;
  };
  // An interval that a click or a scroll has started, such as a countdown, may end by bringing records.
  const intervals = new Map();
  let hasActed = false;
  window.setInterval = (callback, delay, ...rest) => {
    const id = setRepeated(callback, delay, ...rest);
    if (hasActed) intervals.set(id, performance.now() - (Number(delay) || 0));
    return id;
  };
  window.clearTimeout = (id) => void (timers.delete(id), intervals.delete(id), clear(id));
  window.clearInterval = (id) => void (timers.delete(id), intervals.delete(id), clearRepeated(id));

  // A service worker makes no request while it starts, so the page would seem to have come to rest.
  let startingWorkers = 0;
  if ($IS_IN_FULL && origin !== "null" && navigator.serviceWorker) {
    const register = navigator.serviceWorker.register.bind(navigator.serviceWorker);
    const untilStarted = (worker) =>
      new Promise((resolve) => {
        const check = () => (!worker || ["activated", "redundant"].includes(worker.state)) && resolve();
        worker?.addEventListener("statechange", check);
        check();
      });
    navigator.serviceWorker.register = (...given) => {
      const registering = register(...given);
      const stopWaiting = () => startingWorkers--;
      startingWorkers++;
      registering.then((done) => untilStarted(done.installing ?? done.active)).then(stopWaiting, stopWaiting);
      return registering;
    };
  }

  // Until it proves to be needed, a service worker is not run. A page that waits for one goes on without it.
  let serviceWorker = "";
  // In a sandboxed frame, even looking at it raises an error.
  if (!$IS_IN_FULL && origin !== "null" && navigator.serviceWorker) {
    const postMessage = () => void (serviceWorker = "messaged");
    const active = Object.assign(new EventTarget(), { state: "activated", postMessage });
    const registration = Object.assign(new EventTarget(), {
      active,
      installing: null,
      waiting: null,
      scope: `${location.origin}/`,
      update: async () => registration,
      unregister: async () => true,
    });
    let resolve;
    const ready = new Promise((given) => (resolve = given));
    const register = async () => ((serviceWorker ||= "registered"), resolve(registration), registration);
    Object.defineProperties(navigator.serviceWorker, {
      register: { value: register, writable: true },
      ready: { value: ready },
    });
  }

  function beginAction() {
    fired.clear();
    hasActed = true;
  }

  function shortestTimer() {
    let shortest = null;
    for (const timer of timers.values()) {
      const { times, delay } = fired.get(timer.origin) ?? { times: 0, delay: 0 };
      if (times < REPEATS_OF_A_TIMER) shortest = Math.min(shortest ?? Infinity, (delay + timer.delay) / 1000);
    }
    for (const start of intervals.values()) {
      shortest = Math.min(shortest ?? Infinity, (performance.now() - start) / 1000);
    }
    return shortest;
  }

  const numbers = new WeakMap();
  let count = 0;
  let shown = new Map();

  function mark(element, scrolledX, scrolledY) {
    if (!numbers.has(element)) numbers.set(element, `${performance.timeOrigin}/${count++}`);
    shown.set(numbers.get(element), element);
    const { x, y, width, height } = element.getBoundingClientRect();
    const position = width || height ? `${Math.round(x + scrolledX)},${Math.round(y + scrolledY)}` : "";
    return `${numbers.get(element)} ${position}`;
  }

  // What a script puts in a control is in no attribute, and a form is sent from the attributes.
  function keepValue(control, twin) {
    if (control instanceof HTMLOptionElement) twin.toggleAttribute("selected", control.selected);
    else if (control instanceof HTMLTextAreaElement) twin.textContent = control.value;
    else if (control instanceof HTMLInputElement) {
      if (["checkbox", "radio"].includes(control.type)) twin.toggleAttribute("checked", control.checked);
      else if (control.value !== control.defaultValue) twin.setAttribute("value", control.value);
    }
  }

  // What a style sheet hides is in no attribute either.
  function keepHiding(element, twin) {
    if (element.matches(NEVER_SHOWN)) return;
    const style = getComputedStyle(element);
    const parent = element.parentElement;
    if (style.display === "none") twin.setAttribute(HIDDEN_MARK, "display");
    else if (style.visibility !== "visible" && parent && getComputedStyle(parent).visibility === "visible") {
      twin.setAttribute(HIDDEN_MARK, "visibility");
    }
  }

  // The page as markup; and again with each element's mark, if they are wanted.
  function markup(wantsMarks) {
    const inert = document.implementation.createHTMLDocument("");
    const marks = new Map();
    shown = new Map();
    const copy = (node, x, y) => {
      const twin = inert.importNode(node, node instanceof HTMLTemplateElement);
      if (!(node instanceof Element) || node.localName === "noscript") return twin;
      if (wantsMarks) {
        marks.set(twin, mark(node, x, y));
        [x, y] = [x + node.scrollLeft, y + node.scrollTop];
      }
      const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
        twin.appendChild(copy(child, x, y));
      }
      keepValue(node, twin);
      keepHiding(node, twin);
      return twin;
    };
    const root = document.documentElement ? copy(document.documentElement, 0, 0) : inert.documentElement;
    root.setAttribute(HIDDEN_MARK, "done");
    const doctype = document.compatMode === "CSS1Compat" ? "<!DOCTYPE html>" : "";
    const html = doctype + root.outerHTML;
    for (const [twin, text] of marks) twin.setAttribute(MARK, text);
    return { html, marked: wantsMarks ? doctype + root.outerHTML : "" };
  }

  const snapshot = (wantsMarks) => ({
    ...markup(wantsMarks),
    url: location.href,
    charset: document.characterSet,
    is_loaded: document.readyState === "complete" && !startingWorkers,
    timer: shortestTimer(),
    service_worker: serviceWorker,
  });

  // The first of these elements that a user could click, brought into view.
  function clickable(names) {
    const element = names
      .map((name) => shown.get(name))
      .find(
        (element) =>
          element?.checkVisibility({ visibilityProperty: true }) &&
          getComputedStyle(element).pointerEvents !== "none" &&
          !element.closest(":disabled, [aria-disabled=true]"),
      );
    element?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    return element;
  }

  // Gives the point for the mouse to click. An element under a banner is clicked from here instead.
  function aim(names) {
    const element = clickable(names);
    if (!element) return null;
    beginAction();
    const box = element.getBoundingClientRect();
    const point = [box.x + box.width / 2, box.y + box.height / 2];
    if (element.contains(element.getRootNode().elementFromPoint(...point))) return point;
    element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true }));
    return [];
  }

  const scrolls = (element) =>
    element.scrollHeight > element.clientHeight && /auto|scroll/.test(getComputedStyle(element).overflowY);

  // Scrolls the innermost pane around a record that can still move, and says whether any did.
  function scroll(record) {
    beginAction();
    let panes = [];
    for (let at = shown.get(record); at; at = at.parentElement ?? at.getRootNode().host) panes.push(at);
    panes = (panes.length ? panes : [...shown.values()]).filter(scrolls);
    for (const pane of [...panes, document.scrollingElement]) {
      const before = pane.scrollTop;
      pane.scrollBy({ top: Math.min(pane.clientHeight, innerHeight) * SCROLL_STEP, behavior: "instant" });
      if (pane.scrollTop > before) return true;
    }
    // A list that is shorter than the window may be waiting for this.
    (panes[0] ?? document).dispatchEvent(new Event("scroll", { bubbles: true }));
    return false;
  }

  Object.defineProperty(window, "__wndl", { value: { snapshot, aim, scroll } });
})();
