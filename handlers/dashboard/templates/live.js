// Swaps in the page when it has changed, but never under someone who is typing or selecting.
const isBusy = () =>
  [...document.querySelectorAll("textarea")].some((box) => box.value || box === document.activeElement) ||
  !getSelection().isCollapsed;

async function refresh() {
  const shown = document.querySelector("main");
  const url = new URL(location);
  url.searchParams.set("seen", shown.dataset.version);
  const reply = await fetch(url, { signal: AbortSignal.timeout(10000) });
  if (!reply.ok) throw new Error(reply.status);
  if (reply.status === 204) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (isBusy()) return;
  for (const { id } of shown.querySelectorAll("details[open]")) fresh.getElementById(id)?.setAttribute("open", "");
  document.title = fresh.title;
  shown.replaceWith(fresh.querySelector("main"));
}

async function keepUp() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepUp, 2000);
}

if (document.querySelector("main").dataset.version) setTimeout(keepUp, 2000);
