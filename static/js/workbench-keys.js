// The workbench's keys. Those typed while a request is under way wait for its answer and then act on
// the page as it is, so typing ahead gives the same result as waiting. When the answer is not what
// the typist can have expected, they are dropped, along with the rest of that burst of typing.

const $ = (selector) => document.querySelector(selector);
if (!$('#keys')) return;

const rows = () => [...document.querySelectorAll('#rows > li')];
const current = () => $('#rows [aria-current]')?.closest('li');
const enabled = () => $('#keys-on').checked;
const isText = (element) => element.matches('textarea, select, input:not([type=checkbox], [type=radio])');
const pause = 500;

let requests = 0;
let waiting = [];
let hushed;

function hush() {
  waiting = [];
  clearTimeout(hushed);
  $('#workbench').toggleAttribute('data-hushed', true);
  hushed = setTimeout(() => $('#workbench').removeAttribute('data-hushed'), pause);
}

// press works a control. Without one, what was typed next would not mean what the typist thinks.
function press(control) {
  if (control && !control.disabled) control.click();
  else if (waiting.length > 0) hush();
}

function move(step) {
  const row = rows()[rows().indexOf(current()) + step];
  if (row) return press(row.querySelector('a'));
  if (step < 0 && $('[rel=prev]')) waiting.unshift({ key: 'last row' });
  press($(step > 0 ? '[rel=next]' : '[rel=prev]'));
}

function pick(digit) {
  const state = document.querySelectorAll('#decision [name=state]')[digit - 1];
  press(state);
  if (!state) return;
  state.dispatchEvent(new Event('change', { bubbles: true }));
  $('#reason').focus();
  $('#reason').select();
}

const scope = (name) => () => press($(`#decision [name=scope][value=${name}]`));
const actions = {
  j: () => move(1),
  k: () => move(-1),
  'last row': () => press(rows().at(-1)?.querySelector('a')),
  ']': () => press($('[rel=next]')),
  '[': () => press($('[rel=prev]')),
  o: () => (current()?.querySelector('.wb-into') ? current().querySelector('.wb-into').click() : $('#evidence')?.focus()),
  g: () => press($('[data-next-grouping]')),
  '/': () => ($('#search')?.focus(), $('#search')?.select()),
  x: () => press(current()?.querySelector('[name=selected]')),
  X: () => press($('#select-page')),
  t: scope('finding'),
  r: scope('rule'),
  f: scope('file'),
  p: scope('package'),
  a: scope('all'),
  '.': () => $('#decision')?.dispatchEvent(new Event('vaglio:repeat', { bubbles: true })),
  u: () => press($('#undo')),
  '?': () => $('#keys').showModal(),
};
for (let digit = 1; digit <= 7; digit++) actions[digit] = () => pick(digit);

function rest() {
  const link = current()?.querySelector('a');
  (link?.checkVisibility() ? link : $('#evidence'))?.focus({ preventScroll: true });
}

// act does what a key means at this moment, and says whether it meant anything.
function act({ key, shiftKey, repeat }) {
  const focused = document.activeElement;
  if (key === 'Escape') {
    rest();
  } else if (key === 'Enter' && isText(focused) && !shiftKey) {
    if (!repeat) focused.form?.requestSubmit();
  } else if (key === 'Enter' && focused.matches('#rows [aria-current]')) {
    actions.o();
  } else if (!isText(focused) && enabled() && actions[key]) {
    if (!repeat || key === 'j' || key === 'k') actions[key]();
  } else {
    return false;
  }
  return true;
}

function type({ key }) {
  const field = document.activeElement;
  if (!field.matches('#reason, #search')) return;
  const { selectionStart: start, selectionEnd: end } = field;
  if (key === 'Backspace') field.setRangeText('', start === end ? Math.max(start - 1, 0) : start, end, 'end');
  else field.setRangeText(key === 'Enter' ? '\n' : key, start, end, 'end');
  field.dispatchEvent(new Event('input', { bubbles: true }));
}

document.addEventListener('keydown', (event) => {
  const plain = !event.metaKey && (!(event.ctrlKey || event.altKey) || event.getModifierState('AltGraph'));
  const typed = [...event.key].length === 1 || ['Enter', 'Backspace', 'Escape'].includes(event.key);
  if (!plain || !typed || event.isComposing || !$('#panes') || $('dialog[open]')) return;
  if (event.target.closest('details.menu[open]')) return;
  if (isText(event.target) && !event.target.closest('#panes')) return;
  if ($('#workbench[data-hushed]')) {
    hush();
  } else if (requests > 0) {
    if (!event.repeat) waiting.push({ key: event.key, shiftKey: event.shiftKey });
  } else if (!act(event)) {
    return;
  }
  event.preventDefault();
});

function markCurrent() {
  $('#rows [aria-current]')?.removeAttribute('aria-current');
  const row = document.getElementById(`row-${$('#detail')?.dataset.id}`);
  row?.querySelector('a').setAttribute('aria-current', 'true');
  row?.scrollIntoView({ block: 'nearest' });
}

document.addEventListener('htmx:beforeRequest', ({ detail: { xhr, target, elt } }) => {
  if (!target.matches('#panes, #detail')) return;
  const seen = new Map(rows().map((row) => [row.id, row.dataset.revision]));
  const scrolled = elt.matches('#decision, #undo-form, #refresh, #handover, #comment') || target.id === 'detail' ? $('#rows')?.scrollTop : 0;
  // htmx would put the focus back into the next finding's reason, where keys are text.
  document.activeElement.blur();
  requests++;
  $('#workbench').setAttribute('aria-busy', 'true');
  xhr.addEventListener('loadend', () => {
    $('#rows')?.scrollTo(0, scrolled);
    // A narrow window scrolls as a whole.
    if (xhr.status === 200) window.scrollTo(0, 0);
    markCurrent();
    const { id, revision, theirs, wrapped } = $('#detail')?.dataset ?? {};
    const overtaken = theirs !== undefined && seen.get(`row-${id}`) !== revision;
    const surprising = overtaken || wrapped !== undefined;
    if (xhr.status !== 200 || (surprising && waiting.length > 0) || (overtaken && seen.has(`row-${id}`))) hush();
    if (--requests > 0) return;
    $('#workbench').removeAttribute('aria-busy');
    document.dispatchEvent(new Event('vaglio:settled'));
    if (xhr.status !== 200 && $('#refusal')) $('#refusal').focus();
    else if (elt.id === 'comment') $('#comment textarea')?.focus();
    else rest();
    while (requests === 0 && waiting.length > 0) {
      const stroke = waiting.shift();
      if (!act(stroke)) type(stroke);
    }
  });
});

document.addEventListener('click', ({ target }) => {
  if (target.closest('#show-keys')) actions['?']();
});
$('#keys-on').addEventListener('change', () => {
  localStorage.setItem('vaglio.keys', ($('#workbench').dataset.keys = enabled() ? 'on' : 'off'));
});
$('#workbench').dataset.keys = localStorage.getItem('vaglio.keys') ?? 'on';
$('#keys-on').checked = $('#workbench').dataset.keys === 'on';
markCurrent();
