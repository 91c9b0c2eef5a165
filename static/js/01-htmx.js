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

// A poll must not replace what is being clicked or copied. The next one brings the same news.
document.addEventListener('htmx:beforeSwap', ({ detail }) => {
  const selection = getSelection();
  const inUse = vaglio.press || (!selection.isCollapsed && detail.target.contains(selection.anchorNode));
  if (inUse && detail.requestConfig.elt.matches('[hx-trigger^=every]')) detail.shouldSwap = false;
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
