// Keeps a scan's page current.

const $ = (selector) => document.querySelector(selector);
if (!$('#scan-head')) return;

let latest;

function catchUp() {
  if (!latest || $('#workbench').hasAttribute('aria-busy')) return;
  const { stamp, revision, phase } = latest.dataset;
  const shown = $('#scan-head').dataset;
  // The answer to one's own decision can be ahead of the stream.
  if (stamp !== shown.stamp && Number(revision) >= Number(shown.revision)) $('#scan-head').replaceWith(latest.cloneNode(true));
  const body = $('#scan-body[data-phase]');
  if (body && phase > body.dataset.phase) htmx.trigger(body, 'outdated');
  vaglio.patchRows(Number(revision));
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
  [latest] = vaglio.parse(data);
  catchUp();
});
document.addEventListener('vaglio:settled', catchUp);
document.addEventListener('htmx:afterSettle', ({ target }) => target.id === 'scan-body' && setTimeout(catchUp));
