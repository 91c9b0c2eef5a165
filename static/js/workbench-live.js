// Others' decisions change the labels of the rows in place: no row moves, and no form learns a
// newer revision, until the reviewer asks.

const $ = (selector) => document.querySelector(selector);
if (!$('#workbench')) return;

let patched = {};

vaglio.parse = (html) => {
  const template = document.createElement('template');
  template.innerHTML = html;
  return [...template.content.children];
};

// patchRows brings the labels up to that revision of the list.
vaglio.patchRows = async (revision) => {
  const [list, detail] = [$('#list[data-changes]'), $('#detail')];
  if (!list || revision <= Number(list.dataset.revision) || $('#workbench').hasAttribute('aria-busy')) return;
  if (patched.list === list && patched.revision >= revision) return;
  const mine = (patched = { list, revision });
  const query = new URLSearchParams({ finding: detail.dataset.id ?? 0, revision: detail.dataset.revision ?? 0 });
  list.querySelectorAll('[data-revision]').forEach((row) => query.append('row', row.id.replace('row-', '')));
  const response = await fetch(`${list.dataset.changes}?${query}`, { redirect: 'error' }).catch(() => null);
  const html = response?.ok ? await response.text() : '';
  if (patched !== mine || !list.isConnected) return;
  if (!detail.isConnected) {
    patched = {};
    return vaglio.patchRows(revision);
  }
  vaglio.parse(html).forEach((part) => document.getElementById(part.id)?.replaceWith(part));
  $('#refresh').hidden = false;
};

document.addEventListener('click', ({ target }) => {
  if (target.closest('#refresh')) htmx.ajax('GET', location.href, { source: '#refresh', target: '#panes' });
});

// The inbox has a stream of its own. A scan's revision comes with its header.
if ($('#workbench').dataset.events) {
  let latest = 0;
  vaglio.stream($('#workbench').dataset.events).addEventListener('alerts', ({ data }) => vaglio.patchRows((latest = Number(data))));
  document.addEventListener('vaglio:settled', () => vaglio.patchRows(latest));
}
