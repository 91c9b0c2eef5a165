// The form for a new scan: dropped files, a list of them, and the upload's progress.

const form = document.getElementById('submit');
if (!form) return;
const picker = form.elements.files;
const progress = form.querySelector('.upload-progress');

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

// A file input forgets its files at each choice, so the ones chosen so far are kept here.
let chosen = [...picker.files];

const formats = new WeakMap();

// formatMenu gives one file a format of its own. It has no name, since the format travels with the file.
function formatMenu(file) {
  const menu = Object.assign(document.createElement('select'), { className: 'for-report' });
  menu.append(...[...form.elements.format.options].map(({ value }) => new Option(value || 'Format', value)));
  menu.value = formats.get(file) ?? '';
  menu.setAttribute('aria-label', `Format of ${file.name}`);
  menu.addEventListener('change', () => formats.set(file, menu.value));
  return menu;
}

function fileItem(file) {
  const item = document.createElement('li');
  for (const text of [file.name, size(file.size)]) item.appendChild(document.createElement('span')).textContent = text;
  const remove = Object.assign(document.createElement('button'), { type: 'button', className: 'button quiet small', textContent: 'Remove' });
  remove.setAttribute('aria-label', `Remove ${file.name}`);
  remove.addEventListener('click', () => {
    setFiles(chosen.filter((other) => other !== file));
    picker.focus();
  });
  item.append(formatMenu(file), remove);
  return item;
}

function setFiles(files) {
  chosen = files;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  picker.files = transfer.files;
  form.querySelector('.chosen-files').replaceChildren(...files.map(fileItem));
  renewKey();
}

async function addFiles(files) {
  // Tools often give their reports the same name, so the name alone does not make a duplicate.
  const isChosen = (file) => chosen.some((other) => other.name === file.name && other.size === file.size && other.lastModified === file.lastModified);
  setFiles([...chosen, ...[...files].filter((file) => !isChosen(file))]);
  const current = chosen;
  const input = await likelyInput(current);
  if (input && current === chosen) form.elements.input.value = input;
}

const reportName = /(\.sarif|\.jsonl?|(bom|\.cdx)\.xml)(\.gz)?$/i;

// likelyInput guesses whether the files are reports or source code. The server decides by their content.
async function likelyInput(files) {
  if (files.length !== 1) return files.length > 1 ? 'report' : '';
  const [file] = files;
  if (/\.zip$/i.test(file.name)) {
    const names = (await namesInZip(file)).filter((name) => !/\/$|^__MACOSX\/|\.DS_Store$/.test(name));
    const isManifest = (name) => /(^|\/)(package(-lock)?|composer)\.json$/.test(name);
    return names.length > 0 && names.every((name) => reportName.test(name) && !isManifest(name)) ? 'report' : 'archive';
  }
  if (/\.(tgz|tar|tar\.gz)$/i.test(file.name)) return 'archive';
  return reportName.test(file.name) ? 'report' : '';
}

// namesInZip reads the names in the central directory at the end of a zip. Of a large one it gets only the last.
async function namesInZip(file) {
  const tail = await file.slice(-65536).arrayBuffer();
  const bytes = new DataView(tail);
  const entrySignature = 0x02014b50, nameLengthAt = 28, nameAt = 46;
  const names = [];
  for (let at = 0; at + nameAt <= tail.byteLength; at++) {
    if (bytes.getUint32(at, true) !== entrySignature) continue;
    names.push(new TextDecoder().decode(tail.slice(at + nameAt, at + nameAt + bytes.getUint16(at + nameLengthAt, true))));
  }
  return names;
}

// The key stays the same for a double click or a retry. A changed form is another scan.
function renewKey() {
  form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join('-');
}

form.addEventListener('change', (event) => {
  if (event.target === picker) addFiles(picker.files);
  else renewKey();
});

window.addEventListener('pageshow', (event) => {
  if (event.persisted) renewKey();
  progress.hidden = true;
});

// The whole page takes a drop, since a near miss would otherwise open the file in its place.
for (const type of ['dragover', 'dragleave', 'drop']) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes('Files')) return;
    event.preventDefault();
    form.classList.toggle('dragging', type === 'dragover');
    if (type === 'drop') addFiles(event.dataTransfer.files);
  });
}

form.addEventListener('htmx:configRequest', (event) => {
  const { formData } = event.detail;
  const input = form.elements.input.value;
  const files = input === 'folder' ? [] : chosen;
  const total = files.reduce((sum, file) => sum + file.size, 0);
  if (total > form.dataset.maxUpload) {
    event.preventDefault();
    vaglio.toast(`The files have ${size(total)}, and --max-upload allows ${size(form.dataset.maxUpload)}.`, true);
    return;
  }
  // With the files last, the server can refuse a field before it stores them.
  formData.delete('files');
  for (const file of files) formData.append(input === 'report' && formats.get(file) ? `file:${formats.get(file)}` : 'files', file);
  document.getElementById('submit-problem').replaceChildren();
});

form.addEventListener('htmx:beforeSend', ({ detail }) => {
  detail.xhr.upload.addEventListener('progress', ({ loaded, total }) => {
    progress.hidden = false;
    progress.firstElementChild.value = loaded / total;
    progress.lastElementChild.textContent = `${size(loaded)} of ${size(total)}`;
  });
});

form.addEventListener('htmx:afterRequest', ({ detail }) => {
  if (detail.xhr.status !== 204) progress.hidden = true;
});
