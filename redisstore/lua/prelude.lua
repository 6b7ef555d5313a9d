-- A script is this file, the files of the algorithms that its batch uses,
-- holds.lua, record.lua and main.lua. Each mirrors the Go file of the
-- same name, but only as far as admitting and writing: remaining counts and
-- retry times are worked out in Go from the state that main.lua returns.
--
-- Times are microseconds. Lua's numbers are doubles, exact below 2^53.
local call, pack, unpack_ = redis.call, struct.pack, struct.unpack
local min, max, format = math.min, math.max, string.format

local time = call('TIME')
local clock = time[1] * 1000000 + time[2]

-- By algo.Kind: advance(r, now), refund(r, n, chargedAt), and life(r), which
-- is at least the time until r is unused. load, charge and rebase are optional.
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

-- expiry is the PXAT for something of r's that matters for life after r.at.
-- Rounding up lets a batch share a few strings: Redis formats numbers slowly,
-- and some versions wrongly. An injected clock may be standing still, so its
-- keys get a minute more.
local expiries = {}
local function expiry(r, life)
  local ms = (clock + r.at - r.now + life) / 1000 + (r.injected and 60000 or 0)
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
