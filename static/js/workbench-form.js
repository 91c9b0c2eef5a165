// The decision form: it follows the selection, offers the last reason again, and keeps what was typed.

const $ = (selector) => document.querySelector(selector);
if (!$('#workbench[data-keeps-draft]')) return;

const boxes = () => [...document.querySelectorAll('#rows [name=selected]')];
const fields = () => $('#decision')?.elements;
const store = `vaglio.reasons.${$('#workbench').dataset.user}`;

// made holds the last reason and expiry for each state, and under 'last' the state last decided.
const made = JSON.parse(sessionStorage.getItem(store) ?? '{}');
// typed is a reason that has not been saved, and the finding that it was meant for.
let typed;
let known;

// A list keeps the selection and the typed reason over pages, filters, a reload and signing in again.
const draftStore = `vaglio.draft.${$('#workbench').dataset.user}`;
const idOf = (value) => value.split(' ')[0];
// ticked has the value of each ticked row by its id. A value holds the revision at which the row was ticked.
const ticked = new Map();

function keepDraft() {
  sessionStorage.setItem(draftStore, JSON.stringify({ address: location.href, typed, ticked: [...ticked.values()] }));
}

function resumeDraft() {
  const draft = JSON.parse(sessionStorage.getItem(draftStore) ?? '{}');
  if (draft.address !== location.href) return;
  typed = draft.typed;
  draft.ticked.forEach((value) => ticked.set(idOf(value), value));
}

function readTicks() {
  for (const box of boxes()) {
    if (box.checked) ticked.set(idOf(box.value), box.value);
    else ticked.delete(idOf(box.value));
    // Ticking a row anew accepts it as the list shows it now.
    if (!box.checked) box.value = `${idOf(box.value)} ${box.closest('li').dataset.revision}`;
  }
}

function showTicks() {
  for (const box of boxes()) {
    box.value = ticked.get(idOf(box.value)) ?? box.value;
    box.checked = ticked.has(idOf(box.value));
  }
}

function showScope() {
  const chosen = $('#decision [name=scope]:checked');
  if (chosen) $('#save').textContent = chosen.value === 'finding' ? 'Save' : `Save for ${Number(chosen.dataset.count).toLocaleString('en')}`;
}

function followSelection(choose) {
  readTicks();
  $('#clear-selection')?.toggleAttribute('hidden', ticked.size === 0);
  const scope = $('#decision [name=scope][value=selected]');
  if (!scope) return;
  const [count, here] = [ticked.size, boxes().filter((box) => box.checked).length];
  scope.dataset.count = count;
  scope.disabled = scope.parentElement.hidden = count === 0;
  $('#selected-count').textContent = count;
  Object.assign($('#select-page') ?? {}, { checked: here > 0 && here === boxes().length, indeterminate: here > 0 && here < boxes().length });
  if (count > 0 && choose) scope.checked = true;
  if (count > 0 || !scope.checked) return;
  // After a refusal nothing is chosen for the reviewer.
  scope.checked = false;
  if (choose) fields().scope.value = 'finding';
}

function offer({ value: state, dataset }) {
  fields().reason.placeholder = 'counts' in dataset ? 'Reason (optional)' : 'Reason (required)';
  if (!typed) fields().reason.value = made[state]?.reason ?? '';
  if (!typed || !fields().expires.value) fields().expires.value = made[state]?.expires ?? '';
}

function adopt() {
  for (const mark of document.querySelectorAll('[data-unselected]')) {
    ticked.delete(mark.dataset.unselected);
    mark.remove();
  }
  showTicks();
  const form = $('#decision');
  if (!form || form === known) return;
  known = form;
  const refused = $('#refusal') !== null;
  if (refused) {
    typed = form.elements.reason.value ? { ...typed, reason: form.elements.reason.value } : undefined;
  } else if (typed) {
    form.elements.reason.value = typed.reason;
    if (typed.finding === form.elements.finding.value) {
      form.elements.state.value = typed.state;
      form.elements.expires.value = typed.expires;
    }
  }
  followSelection(!refused);
  showScope();
}

document.addEventListener('input', ({ target }) => {
  if (target.form?.id !== 'decision' || (target.id !== 'reason' && !typed)) return;
  const { finding, state, reason, expires } = fields();
  typed = reason.value ? { finding: finding.value, state: state.value, reason: reason.value, expires: expires.value } : undefined;
});

document.addEventListener('change', ({ target }) => {
  if (target.id === 'select-page') boxes().forEach((box) => (box.checked = target.checked));
  if (target.matches('#select-page, [name=selected]')) followSelection(true);
  if (target.matches('#decision [name=state]')) offer(target);
  showScope();
});

document.addEventListener('click', ({ target }) => {
  if (target.id !== 'clear-selection') return;
  ticked.clear();
  showTicks();
  followSelection(true);
  showScope();
});

// Rows that were ticked on other pages have no checkbox in this form.
document.addEventListener('htmx:configRequest', ({ detail: { elt, formData } }) => {
  if (elt.id !== 'decision') return;
  formData.delete('selected');
  ticked.forEach((value) => formData.append('selected', value));
});

document.addEventListener('vaglio:repeat', ({ target: form }) => {
  if (!made.last) return;
  form.elements.state.value = made.last;
  form.elements.reason.value = made[made.last].reason;
  form.elements.expires.value = made[made.last].expires;
  form.requestSubmit();
});

document.addEventListener('htmx:beforeSwap', ({ detail: { xhr, requestConfig } }) => {
  if (requestConfig.elt.id !== 'decision' || xhr.status !== 200) return;
  const sent = requestConfig.formData;
  made.last = sent.get('state');
  made[made.last] = { reason: sent.get('reason'), expires: sent.get('expires') };
  sessionStorage.setItem(store, JSON.stringify(made));
  typed = undefined;
  if (sent.get('scope') === 'finding') ticked.delete(idOf(sent.get('finding')));
  else ticked.clear();
});

document.addEventListener('vaglio:settled', adopt);
document.addEventListener('htmx:afterSettle', ({ target }) => target.id === 'scan-body' && adopt());
window.addEventListener('pagehide', keepDraft);
resumeDraft();
adopt();
