// What every page has: toasts, menus, copying, confirmation and times that keep up.

const toasts = () => document.getElementById('toasts');

window.vaglio = {
  // toast shows a sentence in the corner, in place of the last one. An error stays until it is dismissed.
  toast(text, isError = false) {
    const toast = document.getElementById(isError ? 'error-toast' : 'notice-toast').content.firstElementChild.cloneNode(true);
    toast.querySelector('div').textContent = text;
    toasts().replaceChildren(toast);
    if (!isError) setTimeout(() => toast.remove(), 6000);
    return toast;
  },
};

// A click is lost when its target is replaced between press and release, so live updates wait for vaglio.press to end.
let release;
document.addEventListener('pointerdown', () => {
  vaglio.press ??= new Promise((resolve) => (release = resolve)).then(() => delete vaglio.press);
}, true);
// A native menu swallows the release, which the next move or key then gives away.
for (const type of ['pointerup', 'pointercancel', 'pointermove', 'keydown']) {
  document.addEventListener(type, ({ buttons }) => vaglio.press && !buttons && setTimeout(release), true);
}

const flash = toasts()?.firstElementChild;
if (flash) setTimeout(() => flash.remove(), 6000);

// Reloading the answer to a form must not send the form again.
if (document.body.dataset.address) history.replaceState(null, '', document.body.dataset.address);

const openMenus = () => document.querySelectorAll('details.menu[open]');

document.addEventListener('click', (event) => {
  for (const menu of openMenus()) if (!menu.contains(event.target)) menu.open = false;
  event.target.closest('[data-dismiss]')?.closest('.notice').remove();
  const copy = event.target.closest('[data-copy]');
  if (copy) copyText(copy.parentElement.querySelector('pre'));
});

document.addEventListener('keydown', (event) => {
  if (event.key !== 'Escape') return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector('summary').focus();
  }
});

document.addEventListener('toggle', (event) => {
  if (event.target.open && event.target.matches('details.menu')) event.target.querySelector('input:not([type=hidden])')?.focus();
}, true);

async function copyText(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    vaglio.toast('Copied.');
  } catch {
    // A page without HTTPS has no clipboard.
    getSelection().selectAllChildren(element);
  }
}

// A form whose answer is on its way is not sent again. The server would handle it only once, but an upload would start over.
const sending = new Set();
// No event tells that the user stopped the loading, so the form works again after this many milliseconds.
const resendAfter = 15000;

document.addEventListener('submit', (event) => {
  const question = event.submitter?.dataset.confirm;
  if (sending.has(event.target) || (question && !confirm(question))) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

// htmx has prevented the default of its own forms by now.
document.addEventListener('submit', ({ target: form, defaultPrevented }) => {
  if (defaultPrevented || form.getAttribute('method') !== 'post') return;
  sending.add(form);
  setTimeout(() => sending.delete(form), resendAfter);
});

// The server takes a form with an unchanged key for a repeat. Once the user has seen its answer, sending it again is meant.
vaglio.renewFormKeys = (within) => within.querySelectorAll('[name=form_key]').forEach((field) => (field.value += '+'));

window.addEventListener('pageshow', ({ persisted }) => {
  if (!persisted) return;
  sending.clear();
  vaglio.renewFormKeys(document);
});

// These are the steps of views.relative.
const units = [[31536000, 'year'], [2592000, 'month'], [86400, 'day'], [3600, 'hour'], [60, 'minute']];

setInterval(() => {
  for (const time of document.querySelectorAll('time[data-relative]')) {
    const past = (Date.now() - Date.parse(time.dateTime)) / 1000;
    const [length, unit] = units.find(([length]) => Math.abs(past) >= length) ?? [];
    if (!unit) continue;
    const count = Math.round(Math.abs(past) / length);
    const span = `${count} ${unit}${count === 1 ? '' : 's'}`;
    time.textContent = past > 0 ? `${span} ago` : `in ${span}`;
  }
}, 30000);
