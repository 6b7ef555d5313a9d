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

-- A record is a string: a mark, at, used, part and the bucket's rate. A key with
-- a lockout, holds or a log has another mark and ten doubles more.
local SHORT, SHORT_FORM = 177, '<Bi7I6I6I5'
local LONG, LONG_FORM = 178, '<Bi7I6I6I5dddddddddd'

local time, args = call('TIME'), ARGV[1]
local clock = time[1] * 1000000 + time[2]
local records = unpack_('<H', args)

-- By index into KEYS: each record as it is stored, as it is to be, and its new
-- PXAT if it needs one. Growing a table is slow, so reply starts with room.
local stored = call('MGET', unpack(KEYS, 1, records))
local values, expires = { unpack(stored) }, {}
local reply, replied = { pack('<d', clock), unpack(stored) }, 1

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
    text = format('%d', ms)
    expiries[ms] = text
  end
  return text
end

local function sameStep(a, b, step) return a - a % step == b - b % step end

-- side runs a command on a record's log or holds. If something else has been
-- stored under that name, it is replaced.
local function side(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if not string.find(reply.err, 'WRONGTYPE') then error(reply) end
  call('UNLINK', key)
  return call(command, key, ...)
end
