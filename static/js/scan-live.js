// Keeps a scan's page current. Others' decisions change the labels of the rows in place: no row
// moves, and no form learns a newer revision, until the reviewer asks.

const $ = (selector) => document.querySelector(selector);
if (!$('#scan-head')) return;

let latest;
let patched = {};

function parse(html) {
  const template = document.createElement('template');
  template.innerHTML = html;
  return [...template.content.children];
}

function catchUp() {
  if (!latest || $('#workbench').hasAttribute('aria-busy')) return;
  const { stamp, revision, phase } = latest.dataset;
  const shown = $('#scan-head').dataset;
  // The answer to one's own decision can be ahead of the stream.
  if (stamp !== shown.stamp && Number(revision) >= Number(shown.revision)) $('#scan-head').replaceWith(latest.cloneNode(true));
  const body = $('#scan-body[data-phase]');
  if (body && phase > body.dataset.phase) htmx.trigger(body, 'outdated');
  patchRows(Number(revision));
}

async function patchRows(revision) {
  const [list, detail] = [$('#list[data-changes]'), $('#detail')];
  if (!list || revision <= Number(list.dataset.revision)) return;
  if (patched.list === list && patched.revision >= revision) return;
  const mine = (patched = { list, revision });
  const query = new URLSearchParams({ finding: detail.dataset.id ?? 0, revision: detail.dataset.revision ?? 0 });
  list.querySelectorAll('[data-revision]').forEach((row) => query.append('row', row.id.replace('row-', '')));
  const response = await fetch(`${list.dataset.changes}?${query}`, { redirect: 'error' }).catch(() => null);
  const html = response?.ok ? await response.text() : '';
  if (patched !== mine || !list.isConnected) return;
  if (!detail.isConnected) {
    patched = {};
    return catchUp();
  }
  parse(html).forEach((part) => document.getElementById(part.id)?.replaceWith(part));
  $('#refresh').hidden = false;
}

const started = new WeakMap();

setInterval(() => {
  const clock = $('[data-elapsed]');
  if (!clock) return;
  // Counting on from the server's figure makes the browser's own clock irrelevant.
  if (!started.has(clock)) started.set(clock, performance.now() - Number(clock.dataset.elapsed));
  const seconds = Math.floor((performance.now() - started.get(clock)) / 1000);
  clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
}, 250);

vaglio.stream($('#scan-head').dataset.events).addEventListener('scan', ({ data }) => {
  [latest] = parse(data);
  catchUp();
});
document.addEventListener('click', ({ target }) => {
  if (target.closest('#refresh')) htmx.ajax('GET', location.href, { source: '#refresh', target: '#panes' });
});
document.addEventListener('vaglio:settled', catchUp);
document.addEventListener('htmx:afterSettle', ({ target }) => target.id === 'scan-body' && setTimeout(catchUp));
