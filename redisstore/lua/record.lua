-- read fills r from value. Anything that is not a record counts as none.
local function read(r, value, now, count)
  local size, mark = value and #value
  r.lock, r.holds, r.held = 0, 0, 0
  if size == 25 then
    mark, r.at, r.used, r.part, r.rate = unpack_(SHORT_FORM, value)
    r.stored = mark == SHORT and r.used <= 2e12 and (r.used == 0 or not r.algorithm.digest)
  elseif size == 105 then
    mark, r.at, r.used, r.part, r.rate, r.lock, r.oldest, r.newest,
      r.holds, r.held, r.owed, r.owedPart, r.firstLapse, r.lastLapse, r.shift = unpack_(LONG_FORM, value)
    r.stored = mark == LONG and r.used <= 2e12 and r.lock % 1 == 0 and r.holds % 1 == 0
  else
    r.stored = false
  end
  if not r.stored then
    r.at, r.used, r.part, r.rate = now, 0, 0, count > 0 and count or 1
    r.lock, r.holds, r.held, r.newest = 0, 0, 0, 0
  end
end

local function encode(r)
  if r.lock == 0 and r.holds == 0 and not r.algorithm.digest then
    return pack(SHORT_FORM, SHORT, r.at, r.used, r.part, r.rate)
  end
  if r.holds == 0 then r.owed, r.owedPart, r.firstLapse, r.lastLapse, r.shift = 0, 0, 0, r.at, 0 end
  return pack(LONG_FORM, LONG, r.at, r.used, r.part, r.rate, r.lock, r.oldest or 0, r.newest or 0,
    r.holds, r.held, r.owed, r.owedPart, r.firstLapse, r.lastLapse, r.shift)
end

-- matters is a time by which r is unused.
local function matters(r)
  local life = r.algorithm.life(r.at, r.used, r.part, r.per, r.rate, r)
  return r.at + max(life, r.lock, r.holds > 0 and r.lastLapse - r.at or 0)
end

-- advance brings r up to now, as algo.Record.Advance does.
local function advance(r, now)
  local passed = now - r.at
  if passed > 0 then
    r.used, r.part = r.algorithm.advance(r.at, r.used, r.part, r.per, r.rate, r, now)
    r.at = now
    if r.lock > 0 then r.lock = max(r.lock - passed, 0) end
  elseif passed < -60000000 and passed < -r.per then
    r.at = now
    if r.algorithm.rebase then r.algorithm.rebase(r) end
    if r.holds > 0 then
      r.firstLapse, r.lastLapse, r.shift = r.firstLapse + passed, r.lastLapse + passed, r.shift + passed
    end
  end
  if r.holds > 0 then lapse(r) end
end

local function charge(r, cost)
  local used = r.used
  if cost > 2e12 - used then cost = 2e12 - used end
  if cost > 0 and r.algorithm.charge then r.algorithm.charge(r, cost) end
  r.used = used + cost
end

local function load(r)
  local measure = r.algorithm.load
  return measure and measure(r.at, r.used, r.part, r.per) or r.used
end
