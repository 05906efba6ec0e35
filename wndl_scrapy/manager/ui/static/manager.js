// The server draws every view. This keeps the view fresh, and sends actions to the API.

import { patch } from "./patch.js";

const REFRESH_MS = 3000;
const EAGER_REFRESH_MS = 500;
// After an action the page holds still for this long, so that a second click or key press does nothing.
const SETTLE_MS = 500;
const NEWS_MS = 6000;
const SILENT = "The manager does not answer, so this view may be out of date.";
const main = document.querySelector("main");
const notice = document.querySelector("#notice");
const news = document.querySelector("#news");
let refreshes = 0;
let isActing = false;
let newsTimer;

function tell(text, box = notice) {
  box.textContent = text;
  box.hidden = !text;
}

function announce(text = "") {
  tell(text, news);
  clearTimeout(newsTimer);
  newsTimer = setTimeout(() => tell("", news), NEWS_MS);
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function call(method, path, headers = {}, data = undefined) {
  const body = data && JSON.stringify(data);
  const response = await fetch(path, { method, body, headers: { "X-WNDL-Action": "1", ...headers } });
  // A proxy in front may answer with a page of its own.
  const answer = await response.json().catch(() => ({ error: `The answer was HTTP ${response.status}.` }));
  if (!response.ok) throw new Error(answer.error, { cause: response.status });
  return answer;
}

async function refresh() {
  const number = ++refreshes;
  try {
    const response = await fetch(location.href);
    if (response.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (number === refreshes) patch(main, page.querySelector("main"));
    if (notice.textContent === SILENT) tell("");
  } catch {
    tell(SILENT);
  }
}

async function act(request) {
  if (isActing) return;
  isActing = true;
  refreshes++;
  const buttons = main.querySelectorAll("button:not([aria-disabled])");
  buttons.forEach((button) => (button.ariaDisabled = "true"));
  tell("");
  const settled = sleep(SETTLE_MS);
  const answer = await request().catch((error) => tell(error.message));
  if (answer?.location) {
    sessionStorage.news = answer.message ?? "";
    location.assign(answer.location);
  } else {
    announce(answer?.message);
  }
  await settled;
  buttons.forEach((button) => (button.ariaDisabled = null));
  if (answer && !answer.location) await refresh();
  isActing = false;
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function assignments(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => line.match(/^([^=]+)=(.*)$/)?.slice(1).map((part) => part.trim()));
  if (pairs.includes(undefined)) throw new Error("Write each input on its own line, as name=value.");
  return Object.fromEntries(pairs);
}

async function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "file") return base64(control.files[0]);
  return control.type === "textarea" ? assignments(control.value) : control.value;
}

// The new name of each of a draft's columns, or null for one that is dropped.
function columnNames(form) {
  const entries = [...form.querySelectorAll("[data-column]")].map((heading) => {
    const [keep, name] = heading.querySelectorAll("input");
    return [heading.dataset.column, keep.checked ? name.value.trim() : null];
  });
  return Object.fromEntries(entries);
}

async function send(form) {
  const data = { columns: columnNames(form) };
  for (const control of form.querySelectorAll("[name]")) data[control.name] = await valueOf(control);
  return call("POST", form.dataset.send, { "Content-Type": "application/json" }, data);
}

function showColumns(form) {
  Object.entries(columnNames(form)).forEach(([column, name]) => {
    const heading = [...form.querySelectorAll("[data-column]")].find((each) => each.dataset.column === column);
    for (const row of heading.closest("table").rows) row.cells[heading.cellIndex].classList.toggle("dropped", name === null);
    const option = [...form.elements.key.options].find((each) => each.value === column);
    option.textContent = name || column;
    option.disabled = name === null;
    if (option.disabled && option.selected) form.elements.key.value = "";
  });
}

async function signIn(token) {
  try {
    await call("POST", "/api/session", { Authorization: `Bearer ${token.trim()}` });
    location.reload();
  } catch (error) {
    tell(error.cause === 401 ? "That is not the token." : error.message);
  }
}

function signInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(token);
}

document.addEventListener("click", async ({ target, detail }) => {
  if (target === notice || target === news) tell("", target);
  if (target.id === "sign-out") {
    await call("DELETE", "/api/session").then(() => location.reload(), (error) => tell(error.message));
  }
  const { post, delete: removal, confirm: question } = target.dataset;
  // The second click of a double click may meet another button than the first.
  if (!(post || removal) || detail > 1 || isActing || (question && !confirm(question))) return;
  await act(() => call(post ? "POST" : "DELETE", post ?? removal));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("#sign-in, [data-send]")) event.preventDefault();
  if (form.matches("#sign-in")) signIn(document.querySelector("#token").value);
  if (form.matches("[data-send]")) act(() => send(form));
});

document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-column]")) showColumns(target.form);
  const name = target.type === "file" && target.form.elements.namedItem("name");
  if (name && !name.value) name.value = target.files[0]?.name.replace(/\.\w+$/, "") ?? "";
});

async function keepFresh() {
  for (;;) {
    await sleep(main.dataset.live === "eager" ? EAGER_REFRESH_MS : REFRESH_MS);
    if (!document.hidden && !isActing && "live" in main.dataset) await refresh();
  }
}

announce(sessionStorage.news);
sessionStorage.removeItem("news");
keepFresh();
addEventListener("hashchange", signInFromLink);
signInFromLink();
