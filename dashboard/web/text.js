// Putting values on the page. Everything from the server goes in as text: the
// page's security policy refuses markup from a script.

const $ = id => document.getElementById(id);

// Leaving equal text alone keeps what the reader has selected.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function badge(node, [text, tone]) {
  write(node, text);
  node.dataset.tone = tone ?? '';
}

// list makes parent's children stand for items. A row lives as long as its
// item, so that a refresh takes neither the focus nor a click away.
function list(parent, template, items, identify, fill) {
  const focused = document.activeElement;
  const rows = new Map([...parent.children].map(row => [row.identity, row]));
  const wanted = items.map((item, i) => {
    const identity = identify(item, i);
    const row = rows.get(identity) ?? $(template).content.firstElementChild.cloneNode(true);
    rows.delete(identity);
    row.identity = identity;
    fill(row, item);
    return row;
  });
  rows.forEach(row => row.remove());
  wanted.forEach((row, i) => {
    if (parent.children[i] !== row) parent.insertBefore(row, parent.children[i] ?? null);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus({preventScroll: true});
}

const byPlace = (_, i) => i;

const whole = new Intl.NumberFormat('en').format;
const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumFractionDigits: 1}).format;
const sum = numbers => numbers.reduce((a, b) => a + b, 0);

function percent(part, all) {
  if (part === 0) return '';
  const share = 100 * part / all;
  if (share < 0.1) return '<0.1%';
  return share > 99.9 && part < all ? '>99.9%' : `${+share.toFixed(1)}%`;
}

function duration(seconds) {
  const s = Math.ceil(seconds);
  const [length, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([n]) => s >= 2 * n || s % n === 0) ?? [1, 's'];
  return `${Math.round(s / length)} ${unit}`;
}

function bytes(n) {
  return n < 2 ** 20 ? `${Math.ceil(n / 2 ** 10)} KiB` : `${(n / 2 ** 20).toFixed(1)} MiB`;
}

// Characters that would hide in a key, or reorder it, are spelled out.
function visible(key) {
  return key.replace(/[\p{Cc}\p{Cf}]/gu, c => `\\u{${c.codePointAt(0).toString(16)}}`) || '(empty)';
}
