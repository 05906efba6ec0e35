// The server draws every view. This keeps the view fresh, and sends actions to the API.

const REFRESH_MS = 3000;
const SILENT = "The manager does not answer, so this view may be out of date.";
const notice = document.querySelector("#notice");
let refreshes = 0;

function tell(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

async function call(method, path, headers = {}) {
  const response = await fetch(path, { method, headers: { "X-WNDL-Action": "1", ...headers } });
  if (!response.ok) throw new Error((await response.json()).error, { cause: response.status });
}

// Changes only what differs, so focus, selection, scrolling and typed text survive.
function patch(old, fresh) {
  if (old.open && old.textContent === fresh.textContent) fresh.open = true;
  if (old.isEqualNode(fresh)) return;
  if (old.childNodes.length !== fresh.childNodes.length || !old.cloneNode().isEqualNode(fresh.cloneNode())) {
    old.replaceWith(fresh);
    return;
  }
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, n) => patch(child, children[n]));
}

async function refresh() {
  const number = ++refreshes;
  try {
    const response = await fetch(location.href);
    if (response.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (number === refreshes) patch(document.querySelector("main"), page.querySelector("main"));
    if (notice.textContent === SILENT) tell("");
  } catch {
    tell(SILENT);
  }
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

document.addEventListener("click", async ({ target }) => {
  if (target === notice) tell("");
  if (target.id === "sign-out") {
    await call("DELETE", "/api/session");
    location.reload();
  }
  if (!target.dataset.post) return;
  target.disabled = true;
  tell("");
  await call("POST", target.dataset.post).catch((error) => tell(error.message));
  await refresh();
  target.disabled = false;
});

document.querySelector("#sign-in")?.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.querySelector("#token").value);
});

setInterval(() => {
  const isTyping = document.activeElement.matches("input") && document.activeElement.value;
  if (!document.hidden && !isTyping && document.querySelector("main[data-live]")) refresh();
}, REFRESH_MS);

addEventListener("hashchange", signInFromLink);
signInFromLink();
