// Talking to the server, and the parts of the page around one rule.

const refreshEvery = 2000, patience = 10000, rulesListed = 100;
const base = location.origin + location.pathname.replace(/\/?$/, '/');
let token = remembered(store => store.getItem(base)) ?? '';
let latest = null; // the last overview
let refreshTimer, refreshes = 0;

// A browser may forbid storage. The token then lasts until a reload.
function remembered(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

async function call(path, question) {
  // A header holds bytes, and the server compares UTF-8.
  const headers = token ? {Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`} : {};
  const post = question && {method: 'POST', body: JSON.stringify(question), headers: {...headers, 'Content-Type': 'application/json'}};
  const response = await fetch(base + path, {headers, signal: AbortSignal.timeout(patience), ...post}).catch(() => {
    throw new Error('The server does not answer.');
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const error = new Error(body?.detail ?? `The server gave an unexpected answer, with status ${response.status}.`);
  error.wantsToken = response.status === 401 && response.headers.get('WWW-Authenticate') === 'Bearer realm="weir"';
  throw error;
}

const ruleQuery = name => new URLSearchParams({rule: name}).toString();

async function refresh() {
  clearTimeout(refreshTimer);
  const mine = ++refreshes;
  const name = new URLSearchParams(location.hash.slice(1)).get('rule') ?? '';
  const result = await call(`v1/overview?${ruleQuery(name)}`).catch(error => error);
  if (mine !== refreshes) return;
  if (result.wantsToken) return askToken();
  if (!document.hidden) refreshTimer = setTimeout(refresh, refreshEvery);
  const failed = result instanceof Error;
  document.body.classList.toggle('stale', failed);
  if (failed) {
    badge($('health'), ['Disconnected', 'bad']);
    warn(`${result.message} Trying again.`);
    return;
  }
  const before = latest?.selected?.name;
  show(latest = result);
  if (result.selected?.name !== before) $('rules').querySelector('[aria-current=true]')?.scrollIntoView({block: 'nearest', inline: 'nearest'});
  refreshFound();
}

function only(view) {
  for (const id of ['sign-in', 'no-rules', 'board']) $(id).hidden = id !== view;
  $('health').hidden = $('scope').hidden = view !== 'board';
}

function warn(text) {
  write($('banner'), text);
  $('banner').hidden = !text;
}

function askToken() {
  only('sign-in');
  warn('');
  $('confirm').close();
  write($('token-error'), token ? 'That token is wrong.' : '');
  setToken('');
  $('token').focus();
}

function setToken(value) {
  token = value;
  remembered(store => store.setItem(base, value));
}

function show(overview) {
  const rule = overview.selected;
  only(rule ? 'board' : 'no-rules');
  showStore(overview.store);
  if (!rule) return;
  // The server's first choice stays, once there is traffic to choose by.
  if (!location.hash && sum(rule.counts) > 0) history.replaceState(null, '', `#${ruleQuery(rule.name)}`);
  document.title = `${rule.name} · Weir`;
  write($('scope'), ['Counts are for this instance only', overview.instance, 'last 10 minutes'].filter(Boolean).join(' · '));
  showRules();
  showRule(rule, overview);
  showOffenders(rule);
}

const denials = rule => rule.counts[1] + rule.counts[2];

function showRules() {
  const filter = $('filter').value.trim().toLowerCase();
  const rules = latest.rules.filter(rule => rule.name.toLowerCase().includes(filter));
  const left = rules.length - rulesListed;
  if (left > 0) rules.sort((a, b) => denials(b) - denials(a));
  $('filter').hidden = latest.rules.length <= 8 && !filter;
  write($('more-rules'), left > 0 ? `And ${whole(left)} more. Filter to find them.` : rules.length ? '' : 'No rule matches.');
  list($('rules'), 'rule-row', rules.slice(0, rulesListed), rule => rule.name, (row, rule) => {
    row.href = `#${ruleQuery(rule.name)}`;
    row.setAttribute('aria-current', rule.name === latest.selected.name);
    write(row.querySelector('.name'), rule.name);
    write(row.querySelector('.limit'), rule.limit + (rule.shadow ? ' · shadow' : ''));
    const count = row.querySelector('.count');
    count.hidden = denials(rule) === 0;
    badge(count, [compact(denials(rule)), rule.shadow ? 'warn' : 'bad']);
  });
}

function showRule(rule, overview) {
  write($('rule-name'), rule.name);
  const facts = [
    rule.limit,
    rule.algorithm?.replace('_', ' '),
    rule.burst && `burst ${whole(rule.burst)}`,
    rule.lockout && `lockout ${duration(rule.lockout)}`,
    rule.keyed_by && `by ${rule.keyed_by}`,
    rule.shadow && 'shadow: reports, never denies',
  ];
  list($('facts'), 'fact', facts.filter(Boolean), byPlace, write);
  const all = sum(rule.counts);
  rule.counts.forEach((n, i) => {
    write($(`total-${i}`), n < 1e7 ? whole(n) : compact(n));
    write($(`share-${i}`), percent(n, all));
  });
  $('plot').hidden = all === 0;
  $('empty').hidden = all > 0;
  const suggest = overview.example && overview.rules.every(r => sum(r.counts) === 0);
  $('example').hidden = !suggest;
  write($('example'), overview.example);
  write($('empty-hint'), suggest ? 'Send one, and it appears here in a moment.' : 'Send one that this rule applies to, and it appears here in a moment.');
  showChart(rule);
}

const duringOutage = {
  local: 'This instance enforces the limits by itself until it is back.',
  allow: 'Every request is allowed until it is back.',
  deny: 'Every request is refused with 503 until it is back.',
};

function showStore(store) {
  const kind = store.redis ? 'Redis' : 'Memory';
  badge($('health'), store.down ? ['Redis is down', 'bad'] : [store.redis ? 'Redis is up' : 'In memory', 'good']);
  warn(store.down ? `Redis is out of reach. ${duringOutage[store.fallback]}` : '');
  const pairs = [
    [kind, store.redis ?? bytes(store.bytes)],
    store.redis && ['In an outage', store.fallback],
    store.redis && ['Errors since start', whole(store.errors)],
    [store.redis ? 'Keys held locally' : 'Keys', whole(store.keys)],
    ['Evictions since start', whole(store.evictions)],
    store.overflows && ['Overflows since start', whole(store.overflows)],
  ];
  list($('store'), 'pair', pairs.filter(Boolean), byPlace, (row, pair) => pair.forEach((text, i) => write(row.children[i], text)));
}

$('sign-in').addEventListener('submit', event => {
  event.preventDefault();
  setToken($('token').value.trim());
  $('token').value = '';
  refresh();
});
$('filter').addEventListener('input', showRules);
addEventListener('hashchange', refresh);
document.addEventListener('visibilitychange', () => {
  if (!document.hidden && $('sign-in').hidden) refresh();
});
refresh();
