// A refresh changes only the nodes that differ. So the reader keeps the scroll position,
// the focus, the open lists, a selection, what is typed, and a screen reader's place.
const interval = 3000;

function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) {
    return;
  }
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  updateAttributes(shown, fresh);
  updateChildren(shown, fresh);
}

function updateAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") {
      continue; // The reader decides that.
    }
    if (fresh.hasAttribute(name)) {
      shown.setAttribute(name, fresh.getAttribute(name));
    } else {
      shown.removeAttribute(name);
    }
  }
}

// keyedChildren names each child by its id, or else by its kind and its place among those of that kind.
function keyedChildren(parent) {
  const counts = new Map();
  const children = new Map();
  for (const child of parent.childNodes) {
    const kind = child.id || child.nodeName;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    children.set(`${kind} ${counts.get(kind)}`, child);
  }
  return children;
}

// updateChildren moves an element only if the order of the elements has changed, because a move takes its focus.
function updateChildren(shown, fresh) {
  const present = keyedChildren(shown);
  const wanted = keyedChildren(fresh);
  for (const [key, child] of present) {
    if (!wanted.has(key)) {
      child.remove();
    }
  }
  let next = shown.firstChild;
  for (const [key, freshChild] of wanted) {
    const child = present.get(key) ?? freshChild;
    update(child, freshChild);
    // Text that is in an element's way is passed over, and moved when its own turn comes.
    while (child.parentNode === shown && child instanceof Element && next instanceof Text) {
      const text = next;
      next = text.nextSibling;
      text.remove();
    }
    if (child === next) {
      next = child.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
}

function isInView(element) {
  const box = element.getBoundingClientRect();
  return element.checkVisibility() && box.top >= 0 && box.top < innerHeight;
}

// keepInPlace scrolls so that what the reader is at stays where it is, though rows come and go above it.
// At the top of the page nothing scrolls, so that the first line stays in view.
function keepInPlace(change) {
  const candidates = scrollY > 0 ? [...document.querySelectorAll("main :focus"), ...document.querySelectorAll("main [id]")] : [];
  const anchors = candidates.filter(isInView).map(element => ({ element, top: element.getBoundingClientRect().top }));
  change();
  const anchor = anchors.find(({ element }) => element.isConnected);
  if (anchor) {
    scrollBy(0, anchor.element.getBoundingClientRect().top - anchor.top);
  }
}

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(2 * interval) });
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    const main = fresh.querySelector("main");
    if (!main) {
      throw new Error("the reply is not the page");
    }
    keepInPlace(() => update(document.querySelector("main"), main));
    document.title = fresh.title;
    stale.hidden = true;
  } catch {
    stale.hidden = false;
    document.title = "Out of date";
  }
  setTimeout(refresh, interval);
}

// The page is never cached, so Back loads it anew. Its entry in the browser's history keeps what the reader had.
function remember() {
  const folds = [...document.querySelectorAll("details[id]")].map(fold => [fold.id, fold.open]);
  history.replaceState({ folds, scrollY }, "");
}

function restore() {
  for (const [id, open] of history.state.folds) {
    document.getElementById(id)?.toggleAttribute("open", open);
  }
  scrollTo(0, history.state.scrollY);
}

if (history.state) {
  history.scrollRestoration = "manual";
  restore();
}
for (const event of ["click", "submit", "toggle", "scrollend"]) {
  addEventListener(event, remember, { capture: true });
}
setTimeout(refresh, interval);
