/**
 * The console's only script. It fetches the page again and changes just the nodes that differ, so typed text, the
 * focus, open details and the scroll position stay. Elements are matched by their id, or else by their order.
 */
export const SCRIPT = `
const keyOf = (node) => node.nodeName + '#' + (node.id ?? '');

function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const unused = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const index = unused.findIndex((node) => keyOf(node) === keyOf(child));
    if (index < 0) return child;
    const [kept] = unused.splice(index, 1);
    morph(kept, child);
    return kept;
  });
  for (const node of unused) node.remove();
  wanted.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(30000) }).catch(() => undefined);
  const text = answer?.ok && (await answer.text().catch(() => undefined));
  if (!text) {
    const cause = answer?.status === 401 ? 'Your session has ended.' : 'This page cannot be refreshed just now.';
    document.getElementById('stale').textContent = cause + ' What you see may be out of date. Reload it.';
    return;
  }
  const focused = document.activeElement;
  morph(document.body, new DOMParser().parseFromString(text, 'text/html').body);
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

let refreshedAt = Date.now();
async function tick() {
  const isDue = Date.now() - refreshedAt >= document.body.dataset.refresh * 1000;
  // Somebody who has selected text is about to copy it.
  const isSelecting = getSelection().type === 'Range' && !document.activeElement?.matches('input');
  if (isDue && !document.hidden && !isSelecting) {
    await refresh();
    refreshedAt = Date.now();
  }
  setTimeout(tick, 1000);
}
document.documentElement.classList.add('scripted');
tick();
`;
