-- Any operation, on any record.
local TAKE, PEEK, SETTLE, RENEW, REFUND, RESET = 0, 2, 3, 4, 5, 6
local SHADOW, INCURRED, PATIENT, INJECTED, HOLD, CALENDAR = 1, 2, 4, 8, 16, 32
local DENIED, ALLOWED, APPLIED, MISDATED = '\0', '\1', '\2', '\3'
local band = bit.band

-- parse reads an entry into e. It returns the operation, the index of the
-- call's first entry on the same key, whether more follow, and where.
local function parse(e, position)
  local head, op, flags, owner
  head, e.index, e.count, e.capacity, e.per, e.step, e.cost, e.now, op, flags, owner, e.lockout, e.need, position =
    unpack_('<BHddddddBBHdd', args, position)
  e.algorithm, e.flags, e.key, e.holdID, e.bounds = algorithms[head % 8], flags, KEYS[e.index], false, false
  if band(flags, INJECTED) == 0 then e.now = clock end
  if flags >= HOLD then
    if band(flags, HOLD) > 0 then
      e.holdID, e.holdCost, e.holdAt, e.holdLife, position = unpack_('<c8ddd', args, position)
    end
    if flags >= CALENDAR then
      e.bounds = { unpack_('<dddd', args, position) }
      position = e.bounds[5]
    end
  end
  return op, owner, head % 16 >= 8, position
end

-- misdated reports whether r's time is outside the calendar periods that Go
-- sent, and then leaves that time in r for Go to try again with.
local function misdated(r)
  local t = r.at - r.now > r.per and r.now or max(r.at, r.now)
  if t >= r.bounds[1] and t < r.bounds[4] then return false end
  r.at = t
  return true
end

-- decide is the second half of table.decide: e has been judged.
local function decide(e, r, admitted)
  if e.count > 0 then r.rate = e.count end
  if admitted and e.allowed then
    charge(r, e.cost)
    if e.holdID then open(r, e) end
    return APPLIED
  end
  if not e.allowed and r.lock == 0 and band(e.flags, PATIENT) == 0 and e.count > 0
      and e.need <= e.capacity and e.need - r.held > e.capacity - load(r) then
    r.lock = e.lockout
  end
  if band(e.flags, INCURRED) > 0 then
    charge(r, r.algorithm == algorithms[3] and e.cost or max(min(e.cost, e.capacity - load(r)), 0))
  end
  return e.allowed and ALLOWED or DENIED
end

local function amend(op, e, r)
  e.need = 1
  if op == REFUND then
    r.algorithm.refund(r, e.cost, e.holdAt)
  elseif op == RESET then
    call('UNLINK', r.key, r.key .. ':log', r.key .. ':holds')
    read(r, false, r.now, e.count)
    values[r.index], expires[r.index] = false, nil
  elseif op == SETTLE and settle(r, e, charge) or op == RENEW and renew(r, e) then
    return APPLIED
  end
  return DENIED
end

local entries = {} -- reused from call to call; the first on a key holds its record

-- run does the call at position, after so many pieces of the reply. It returns
-- both numbers for the next.
local function run(position, replied)
  local n, admitted, lost, op, owner, more = 0, true, false
  repeat
    n = n + 1
    local e = entries[n]
    if not e then e = {} entries[n] = e end
    op, owner, more, position = parse(e, position)
    local r = entries[owner]
    if r == e then
      read(r, values[r.index], r.now, e.count)
      r.misdated = r.bounds and misdated(r)
      if r.misdated then lost = true else advance(r, r.now) end
    end
    local allowed = e.need <= e.capacity - load(r) and e.count > 0 and (r.lock == 0 or e.lockout == 0)
    e.record, e.allowed = r, allowed
    if not allowed and band(e.flags, SHADOW) == 0 then admitted = false end
  until not more

  for i = 1, n do
    local e = entries[i]
    local r, verdict = e.record
    if lost then
      verdict = MISDATED
    elseif op < PEEK then
      verdict = decide(e, r, admitted and op == TAKE)
    elseif op == PEEK then
      verdict = e.allowed and ALLOWED or DENIED
    else
      verdict = amend(op, e, r)
    end
    local value, digest = encode(r), r.algorithm.digest
    if not r.misdated and (r.stored or r.used > 0 or r.lock > 0 or r.holds > 0) then
      values[r.index], expires[r.index] = value, expiry(matters(r), r.now, r.step)
    end
    digest = digest and digest(r, e.capacity, op <= PEEK and e.allowed and 1 or e.need)
    reply[replied + 1], reply[replied + 2], reply[replied + 3], replied = verdict, value, digest or '', replied + 3
  end
  return position, replied
end

return run
