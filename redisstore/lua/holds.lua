-- Open reservations and leases are a sorted set beside the record. A member is
-- an ID, a cost and a time; its score plus shift is when it lapses. The record
-- keeps their number (holds) and total (held), and bounds on the first and
-- last lapse, so the set is read only when one may be due.
local function reconcile(r)
  if r.holds <= 0 then r.holds, r.held = 0, 0 end
  if r.used < r.owed or r.used == r.owed and r.part > r.owedPart then r.owed, r.owedPart = r.used, r.part end
  if r.held < r.owed then r.owed, r.owedPart = r.held, 0 end
  if r.algorithm.leased then r.used = r.held end
end

local function lapse(r)
  if r.lastLapse <= r.at then
    r.holds = 0
  elseif r.firstLapse <= r.at then
    local key, due = r.key .. ':holds', format('%d', r.at - r.shift)
    for _, member in ipairs(side('ZRANGEBYSCORE', key, '-inf', due)) do
      if #member == 24 then r.holds, r.held = r.holds - 1, max(r.held - unpack_('<d', member, 9), 0) end
    end
    call('ZREMRANGEBYSCORE', key, '-inf', due)
    local first = call('ZRANGE', key, '0', '0', 'WITHSCORES')[2]
    r.firstLapse = first and first + r.shift or r.lastLapse
  end
  reconcile(r)
end

local function keep(r, member, life)
  local key = r.key .. ':holds'
  r.lastLapse = r.at + life
  side('ZADD', key, format('%d', r.lastLapse - r.shift), member)
  call('PEXPIREAT', key, expiry(r.lastLapse, r.now, r.step))
end

local function open(r, e)
  if r.holds == 0 then
    call('UNLINK', r.key .. ':holds')
    r.held, r.owed, r.owedPart, r.shift, r.firstLapse = 0, 0, 0, 0, r.at + e.holdLife
  end
  keep(r, e.holdID .. pack('<dd', e.holdCost, r.at), e.holdLife)
  r.holds, r.held, r.owed = r.holds + 1, r.held + e.holdCost, r.owed + e.holdCost
end

local function renew(r, e)
  local member = e.holdID .. pack('<dd', e.holdCost, e.holdAt)
  if r.holds == 0 or not side('ZSCORE', r.key .. ':holds', member) then return false end
  keep(r, member, e.holdLife)
  return true
end

local function settle(r, e, charge)
  local member = e.holdID .. pack('<dd', e.holdCost, e.holdAt)
  if r.holds == 0 or side('ZREM', r.key .. ':holds', member) == 0 then return false end
  if e.cost >= e.holdCost then
    charge(r, e.cost - e.holdCost)
  else
    (r.algorithm.settle or r.algorithm.refund)(r, e.holdCost - e.cost, e.holdAt)
  end
  r.holds, r.held = r.holds - 1, r.held - e.holdCost
  reconcile(r)
  return true
end
