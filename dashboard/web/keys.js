// Keys: the most denied, the one looked up, and resetting either.

let found = null; // the answer on show under "Look up a key"
let resetting = null; // the key that the dialog asks about
let toastTimer;

function standing(state, shadow) {
  if (!state) return ['Unknown'];
  // A key that hammers a bucket has a token now and then, and is not at ease.
  if (state.allowed && state.remaining < state.capacity / 10) return [`${whole(state.remaining)} left`, 'warn'];
  if (state.allowed) return [shadow ? 'Within limit' : 'Allowed', 'good'];
  const wait = state.retry_after > 0 ? ` · ${duration(state.retry_after)}` : '';
  if (shadow) return [(state.locked_out ? 'Would lock out' : 'Would deny') + wait, 'warn'];
  return [(state.locked_out ? 'Locked out' : 'Denied') + wait, 'bad'];
}

function showOffenders(rule) {
  const {offenders} = rule;
  $('offenders').hidden = offenders.length === 0;
  $('offenders').className = rule.shadow ? 'shadow' : 'denied';
  write($('offenders-note'), offenders.length === 0
    ? 'Nobody has been denied in the last 5 minutes.'
    : 'The last 5 to 10 minutes. When many keys are denied, counts may be low.');
  list($('offender-rows'), 'offender-row', offenders, (o, i) => o.ref ?? i, (row, o) => {
    const key = row.querySelector('.key'), button = row.querySelector('button');
    write(key, key.title = visible(o.key));
    row.querySelector('i').style.width = `${100 * o.denials / offenders[0].denials}%`;
    write(row.querySelector('.number'), whole(o.denials));
    badge(row.querySelector('.badge'), standing(o.state, rule.shadow));
    button.hidden = o.ref === undefined;
    button.setAttribute('aria-label', `Reset ${visible(o.key)}`);
    button.onclick = () => askReset({rule: rule.name, key: o.key, ref: o.ref});
  });
  $('key').placeholder = !rule.keyed_by ? 'Key' : rule.keyed_by === 'ip' ? 'Client address' : rule.keyed_by;
  if (found && found.rule !== rule.name) showFound(null);
}

function showFound(answer) {
  found = answer;
  $('found').hidden = !answer;
  write($('lookup-error'), '');
  if (!answer) return;
  write($('found-key'), visible(answer.key));
  list($('found-limits'), 'limit-row', answer.limits, byPlace, (row, state) => {
    const plan = state.override ? 'Override: ' : state.plan ? `Plan ${state.plan}: ` : '';
    write(row.querySelector('.plan'), plan + state.limit);
    badge(row.querySelector('.badge'), standing(state, answer.shadow));
    row.querySelector('.meter').hidden = !state.capacity;
    row.querySelector('i').style.width = `${100 * state.remaining / (state.capacity || 1)}%`;
    write(row.querySelector('p'), remainder(state));
  });
}

function remainder(state) {
  if (state.unlimited) return '';
  const full = state.reset_after > 0 ? `, full again in ${duration(state.reset_after)}` : '';
  const doubt = state.degraded ? ' The store is degraded, so this is a best effort.' : '';
  return `${whole(state.remaining)} of ${whole(state.capacity)} left${full}.${doubt}`;
}

async function refreshFound() {
  const shown = found;
  if (!shown) return;
  const answer = await call('v1/keys/peek', {rule: shown.rule, ref: shown.ref}).catch(error => error);
  if (found !== shown) return;
  if (answer instanceof Error) write($('lookup-error'), answer.message);
  else showFound(answer);
}

$('lookup').addEventListener('submit', async event => {
  event.preventDefault();
  try {
    const typed = $('key').value.trim() || $('key').value;
    showFound(await call('v1/keys/peek', {rule: latest.selected.name, key: typed}));
    $('key').value = ''; // it may be a secret
  } catch (error) {
    showFound(null);
    write($('lookup-error'), error.message);
  }
});

function askReset(target) {
  resetting = target;
  write($('confirm-key'), visible(target.key));
  write($('confirm-text'), `Its use and any lockout under “${target.rule}” are forgotten, ` +
    (latest.store.redis ? 'on every instance that shares this Redis.' : 'on this instance.'));
  write($('confirm-error'), '');
  $('confirm').showModal();
}

$('found-reset').addEventListener('click', () => askReset(found));
$('confirm-no').addEventListener('click', () => $('confirm').close());
$('confirm-yes').addEventListener('click', async () => {
  const {rule, key, ref} = resetting;
  const cleared = await call('v1/keys/reset', {rule, ref}).catch(error => error);
  if (cleared instanceof Error) return write($('confirm-error'), cleared.message);
  $('confirm').close();
  const others = cleared.also_over ? `. It is still over the limit of ${cleared.also_over.join(', ')}` : '';
  write($('toast'), (cleared.in_use ? `Reset ${visible(key)}` : `${visible(key)} had nothing to reset`) + others);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => write($('toast'), ''), others ? 10000 : 4000);
  refresh();
});
