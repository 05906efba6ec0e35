// Making the page equal to a fresh copy of it. Only what differs is changed, so focus, selection, scrolling
// and typed text survive.

function patchAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// A form's `id` property would be its control of that name.
const idOf = (node) => node.getAttribute?.("id") ?? null;

// While a list is under the pointer, its rows keep their places, so a click meets the row that was aimed at.
function wantedChildren(old, fresh) {
  if (!old.matches("[data-steady]:hover") || !matchMedia("(hover: hover)").matches) return [...fresh.childNodes];
  const places = [...old.children].map(idOf);
  const place = (row) => (places.includes(idOf(row)) ? places.indexOf(idOf(row)) : places.length);
  return [...fresh.children].sort((one, other) => place(one) - place(other));
}

function patchNode(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  patchAttributes(old, fresh);
  const spare = [...old.childNodes];
  const children = wantedChildren(old, fresh).map((child) => {
    const index = spare.findIndex((other) => other.nodeName === child.nodeName && idOf(other) === idOf(child));
    if (index < 0) return child;
    const [kept] = spare.splice(index, 1);
    patchNode(kept, child);
    return kept;
  });
  spare.forEach((child) => child.remove());
  children.forEach((child, index) => {
    if (old.childNodes[index] !== child) old.insertBefore(child, old.childNodes[index] ?? null);
  });
}

export function patch(old, fresh) {
  const focused = document.activeElement;
  const hadFocus = old.contains(focused);
  const around = [];
  for (let node = focused; hadFocus && node !== old; node = node.parentElement) around.push(node);
  patchNode(old, fresh);
  if (!hadFocus || document.activeElement === focused) return;
  // If it has gone, the focus stays as near as it can. It never passes to another button.
  const nearest = around.find((node) => node.isConnected) ?? old;
  if (nearest.tabIndex < 0) nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}
