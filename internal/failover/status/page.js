// Only <main> is replaced, so that typing in the filter is not interrupted.
const interval = 3000;

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(2 * interval) });
    const main = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    stale.hidden = main !== null;
    // Leave the page alone while someone is selecting text to copy.
    if (main && getSelection().isCollapsed) {
      document.querySelector("main").replaceWith(main);
    }
  } catch {
    stale.hidden = false;
  }
  setTimeout(refresh, interval);
}

setTimeout(refresh, interval);
