-- The log is a list beside the record, of packed times and costs, oldest
-- first; used is their sum. The record keeps the oldest and newest time, so
-- the list is read only when something has expired. Should the list be lost,
-- what it held counts until the newest time has.

-- walk calls visit(at, cost, position) on each entry until it returns true:
-- from the oldest, or from the newest with negative positions.
local function walk(r, backwards, visit)
  local done, chunk = 0, 2
  repeat
    local first, last = done, done + chunk - 1
    if backwards then first, last = -last - 1, -first - 1 end
    local items = side('LRANGE', r.key .. ':log', format('%d', first), format('%d', last))
    for i = 1, #items do
      local item, position = items[i], done + i - 1
      if backwards then item, position = items[#items + 1 - i], -done - i end
      if #item == 16 then
        local at, cost = unpack_('<dd', item)
        if visit(at, cost, position) then return end
      end
    end
    done, chunk = done + chunk, #items == chunk and min(chunk * 4, 512)
  until not chunk
end

-- push appends cost, which used does not yet include.
local function push(r, cost)
  local key = r.key .. ':log'
  local length = side('RPUSH', key, pack('<dd', r.at, cost))
  if r.used == 0 then
    if length > 1 then call('LTRIM', key, '-1', '-1') end
    r.oldest = r.at
  end
  local matters = r.at + r.per
  if r.used == 0 or length == 1 or r.now ~= clock or r.newest + r.per < matters - matters % r.step then
    call('PEXPIREAT', key, expiry(matters, r.now, r.step))
  end
  r.newest = r.at
end

local function expire(_, used, _, per, _, r, now)
  local cutoff = now - per
  if used == 0 or r.newest <= cutoff then return 0, 0 end
  if r.oldest > cutoff then return used, 0 end
  local keep = -1
  r.oldest = r.newest
  walk(r, false, function(at, cost, position)
    if at > cutoff then r.oldest, keep = at, position return true end
    used = max(used - cost, 1)
  end)
  side('LTRIM', r.key .. ':log', format('%d', keep), '-1')
  return used, 0
end

local log = {} -- the record that take is at

algorithms[1] = {
  advance = expire,
  life = function(at, used, _, per, _, r) return used > 0 and r.newest + per - at or 0 end,
  charge = push,
  -- take is main.lua's loop for a log. What it does to the list cannot be taken
  -- back, so it needs room for cost even before anything has expired. It returns
  -- the record, and until when that mattered before and does now.
  take = function(key, value, count, per, step, cost, now)
    local r, mark, at, used, lock, holds, _ = log, LONG, now, 0, 0, 0
    if value and #value ~= 105 then return end
    r.newest = 0
    if value then mark, at, used, _, _, lock, r.oldest, r.newest, holds = unpack_('<Bi7I6I6I5dddd', value) end
    if mark ~= LONG or lock ~= 0 or holds ~= 0 or now < at or cost > count - used then return end
    local before = used > 0 and r.newest + per or 0
    r.key, r.at, r.now, r.per, r.step = key, now, now, per, step
    r.used = expire(at, used, 0, per, count, r, now)
    push(r, cost)
    return pack(LONG_FORM, LONG, now, r.used + cost, 0, count, 0, r.oldest, now, 0, 0, 0, 0, 0, now, 0), before, now + per
  end,
}

-- Only general.lua needs the rest.
local DIGEST = 179

-- freedBy is the time of the entry whose expiry brings the load down to level.
local function freedBy(r, level)
  local excess, found = r.used - level, r.newest
  if excess == 1 then return r.oldest end
  if excess <= level then
    walk(r, false, function(at, cost)
      excess = excess - cost
      if excess <= 0 then found = at return true end
    end)
  elseif level > 0 then
    walk(r, true, function(at, cost)
      level = level - cost
      if level < 0 then found = at return true end
    end)
  end
  return found
end

algorithms[1].rebase = function(r)
  local used = r.used
  r.used = 0
  if used > 0 then push(r, used) end
  r.used = used
end

algorithms[1].refund = function(r, n, chargedAt)
  if r.used == 0 or n == 0 then return end
  local key, emptied = r.key .. ':log', 0
  walk(r, true, function(at, cost, position)
    if at > chargedAt then return end
    local take = min(cost, n)
    n, r.used = n - take, max(r.used - take, 0)
    if take == cost then emptied = emptied + 1 end
    call('LSET', key, format('%d', position), take < cost and pack('<dd', at, cost - take) or '')
    return n == 0
  end)
  if emptied == 0 then return end
  call('LREM', key, format('%d', -emptied), '')
  walk(r, false, function(at) r.oldest = at return true end)
  walk(r, true, function(at) r.newest = at return true end)
end

-- digest stands in for the log in the reply: two levels that the caller
-- needs, each with the time of the entry that the load reaches it by. There is
-- none if the record's oldest time says it all.
algorithms[1].digest = function(r, capacity, wanted)
  if r.used == 0 then return end
  local more = max(min(r.used, capacity) - 1, 0)
  local fits = capacity - wanted
  if fits < 0 or fits >= r.used then fits = more end
  local high, low = max(more, fits), min(more, fits)
  if low == r.used - 1 then return end
  local highAt = freedBy(r, high)
  return pack('<Bdddd', DIGEST, high, highAt, low, low == high and highAt or freedBy(r, low))
end
