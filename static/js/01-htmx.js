// htmx swaps 409 and 422, which carry a form to go on with. Every other failure becomes a toast.

document.addEventListener('htmx:beforeSwap', ({ detail }) => {
  if (!detail.isError) return;
  if (detail.xhr.getResponseHeader('HX-Retarget')) {
    detail.shouldSwap = true;
    detail.isError = false;
  } else {
    vaglio.toast(`The server answered ${detail.xhr.status}. Try again in a moment.`, true);
  }
});

const polls = (element) => element.matches('[hx-trigger^=every]');

document.addEventListener('htmx:beforeRequest', (event) => {
  if (document.hidden && polls(event.detail.elt)) event.preventDefault();
});

// A poll must not replace what is being clicked, copied or chosen from. The next one brings the same news.
function inUse(region) {
  const selection = getSelection();
  return vaglio.press || region.querySelector('details.menu[open]') || (!selection.isCollapsed && region.contains(selection.anchorNode));
}

// Replacing a region takes the keyboard's focus out of it, so one that would read the same is left alone.
function readsTheSame(region, html) {
  return new DOMParser().parseFromString(html, 'text/html').getElementById(region.id)?.textContent === region.textContent;
}

document.addEventListener('htmx:beforeSwap', ({ detail }) => {
  if (!polls(detail.requestConfig.elt)) return;
  if (inUse(detail.target) || readsTheSame(detail.target, detail.serverResponse)) detail.shouldSwap = false;
});

// A form that stays on the page after its answer, such as a test, can be used again.
document.addEventListener('htmx:afterRequest', ({ detail: { elt, xhr, successful } }) => {
  if (successful && elt.matches('form') && !xhr.getResponseHeader('HX-Redirect')) vaglio.renewFormKeys(elt);
});

let unreachable;
document.addEventListener('htmx:beforeOnLoad', () => unreachable?.remove());
for (const failure of ['htmx:sendError', 'htmx:timeout']) {
  document.addEventListener(failure, () => {
    unreachable = vaglio.toast('The server cannot be reached. Check the connection and try again.', true);
  });
}
