-- script.go puts a script together: this file, the algorithms that its batch
-- uses, holds.lua, record.lua and general.lua, then main.lua. Most mirror the
-- Go file of the same name, but only as far as admitting and writing: remaining
-- counts and retry times are worked out in Go from the state that comes back.
--
-- KEYS are the records, then the logs and holds beside them. ARGV[1] is the
-- number of records and the entries of any number of calls, as wire.go packs
-- them. The reply is the clock and, for each entry, a verdict and its record.
--
-- Times are microseconds. Lua's numbers are doubles, exact below 2^53.
local call, pack, unpack_ = redis.call, struct.pack, struct.unpack
local min, max, format = math.min, math.max, string.format

-- A record is a string: a mark, at, used, part and the bucket's rate.
local SHORT, SHORT_FORM = 177, '<Bi7I6I6I5'

local time, args = call('TIME'), ARGV[1]
local clock = time[1] * 1000000 + time[2]
local records = unpack_('<H', args)
local values, expires = call('MGET', unpack(KEYS, 1, records)), {}
local reply = { pack('<d', clock) }

-- By algo.Kind. r is the whole record, for those that need more than numbers.
--   advance(at, used, part, per, rate, r, now) gives used and part as of now.
--   life(at, used, part, per, rate, r) is at least the time until it is unused.
--   load(at, used, part, per) is needed where that is not simply used.
--   refund(r, n, chargedAt), and optionally settle, charge, rebase and digest.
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
-- reads now. Rounding up lets a batch share a few strings: Redis formats
-- numbers slowly, and some versions wrongly. An injected clock may be standing
-- still, so its keys get a minute more.
local expiries = {}
local function expiry(matters, now)
  local ms = now == clock and matters / 1000 or (matters - now + clock) / 1000 + 60000
  if ms > 2^44 then ms = 2^44 end
  ms = ms - ms % 128 + 128
  local text = expiries[ms]
  if not text then
    text = format('%d', ms)
    expiries[ms] = text
  end
  return text
end

-- side runs a command on a record's log or holds. If something else has been
-- stored under that name, it is replaced.
local function side(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if not string.find(reply.err, 'WRONGTYPE') then error(reply) end
  call('UNLINK', key)
  return call(command, key, ...)
end
