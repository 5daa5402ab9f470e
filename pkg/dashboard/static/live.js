// Keeps the page up to date. The server sends the whole content again, and only what differs is changed,
// so that focus, selection, scrolling and typed text stay.

const content = document.getElementById("content");
const disconnected = document.getElementById("disconnected");
const lost = document.getElementById("lost");
let source;

function updateAttributes(current, wanted) {
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const name of wanted.getAttributeNames()) {
    if (current.getAttribute(name) !== wanted.getAttribute(name)) current.setAttribute(name, wanted.getAttribute(name));
  }
}

// A node with an id is only ever updated to the node with that id. So a button never turns into another under the user's hand.
function updateChildren(parent, wantedParent) {
  const wanted = [...wantedParent.childNodes];
  const wantedIds = new Set(wanted.map((node) => node.id));
  const byId = new Map();
  for (const node of [...parent.children].filter((child) => child.id)) {
    if (wantedIds.has(node.id)) byId.set(node.id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    const match = node.id ? byId.get(node.id) : next && !next.id && next.nodeName === node.nodeName && next;
    if (match && match === next) next = next.nextSibling;
    else parent.insertBefore(match || node, next);
    if (match) update(match, node);
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

function update(current, wanted) {
  if (current.isEqualNode(wanted)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) {
    current.nodeValue = wanted.nodeValue;
    return;
  }
  updateAttributes(current, wanted);
  updateChildren(current, wanted);
}

function followLog(change) {
  const before = content.querySelector(".log");
  const atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 8;
  change();
  const log = content.querySelector(".log");
  if (log && atEnd) log.scrollTop = log.scrollHeight;
}

function show(html) {
  const parsed = document.createElement("template");
  parsed.innerHTML = html;
  const focused = document.activeElement;
  followLog(() => updateChildren(content, parsed.content));
  // Moving an element takes the focus from it.
  if (focused !== document.activeElement) (focused.isConnected ? focused : content).focus({ preventScroll: true });
}

// A hidden tab gives up its stream, because a browser allows only six connections to one server.
function connect() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(location.pathname + location.search);
  source.onmessage = (event) => {
    const next = JSON.parse(event.data);
    disconnected.hidden = true;
    lost.hidden = !next.lost;
    lost.querySelector("small").textContent = next.lost;
    if (next.html) show(next.html);
  };
  source.onerror = () => (disconnected.hidden = false);
}

function applyFilter(event) {
  const form = event.target.closest("#filter");
  if (!form) return;
  event.preventDefault();
  history.replaceState(null, "", "?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  connect();
}

content.addEventListener("input", applyFilter);
content.addEventListener("submit", applyFilter);
document.addEventListener("keypress", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("visibilitychange", connect);
addEventListener("beforeunload", () => source?.close());
addEventListener("pageshow", connect);
content.querySelector(".log")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
