-- script.go puts a script together from these files. Most mirror the Go file of
-- the same name, but only as far as admitting and writing: remaining counts and
-- retry times are worked out in Go from the state that comes back.
--
-- KEYS are the records, then the logs and holds beside them. ARGV[1] is the
-- number of records and the entries of any number of calls, as wire.go packs
-- them. The reply is the clock and, for each entry, a verdict and its record.
--
-- Times are microseconds. Lua's numbers are doubles, exact below 2^53.
local time, args = call('TIME'), ARGV[1]
local clock = time[1] * 1000000 + time[2]
local records = unpack_('<H', args)

-- By index into KEYS: each record as it is stored, as it is to be, and its new
-- PXAT if it needs one. Growing a table is slow, so reply starts with room.
local stored = call('MGET', unpack(KEYS, 1, records))
local values, expires = { unpack(stored) }, {}
local reply = { pack('<d', clock), unpack(stored) }

-- By algo.Kind. r is the whole record, for those that need more than numbers.
--   advance(at, used, part, per, rate, r, now) gives used and part as of now.
--   life(at, used, part, per, rate, r) is at least the time until it is unused.
--   load(at, used, part, per) is needed where that is not simply used.
--   refund(r, n, chargedAt), and optionally take, settle, charge, rebase, digest.
local algorithms = {}

-- muldiv divides a * b + add by d, for b, add and d below 2^45. The remainder
-- is always exact, and the quotient whenever it is below 2^53.
local function muldiv(a, b, add, d)
  local product = a * b + add
  if product < 2^53 then
    local r = product % d
    return (product - r) / d, r
  end
  -- Long multiplication by the base-128 digits of b, reduced at each step.
  local low = a % d
  local q, r = 0, 0
  for shift = 42, 0, -7 do
    local sum = r * 128 + low * ((b - b % 2^shift) / 2^shift % 128)
    r = sum % d
    q = q * 128 + (sum - r) / d
  end
  local last = (r + add) % d
  return (a - low) / d * b + q + (r + add - last) / d, last
end

-- expiry is the PXAT for something that matters until a time on the clock that
-- reads now. It is rounded up to the limit's step. So most writes can leave it
-- as it is, which halves their cost, and a batch shares a few strings: Redis
-- formats numbers slowly, and some versions wrongly. An injected clock may be
-- standing still, so its keys get a minute more.
local expiries = {}
local function expiry(matters, now, step)
  if now ~= clock then matters = matters - now + clock + 60000000 end
  if matters > 8.8e15 then matters = 8.8e15 end
  local ms = (matters - matters % step + step) / 1000
  local text = expiries[ms]
  if not text then
    text = string.format('%d', ms)
    expiries[ms] = text
  end
  return text
end
