-- used is the tokens missing, and part the progress towards the next one.
algorithms[0] = {
  advance = function(at, used, part, per, rate, _, now)
    local gained, progress = muldiv(now - at, rate, part, per)
    if gained >= used then return 0, 0 end
    return used - gained, progress
  end,
  life = function(_, used, part, per, rate) return (used * per - part) / rate + 1 end,
}

-- Only general.lua needs the rest.
local function bucketRefund(used, part, per, n, nPart)
  used, part = used - n, part - nPart
  if part < 0 then used, part = used + 1, part + per end
  if used <= 0 then return 0, 0 end
  return used, part
end

algorithms[0].refund = function(r, n)
  r.used, r.part = bucketRefund(r.used, r.part, r.per, n, 0)
end

-- A reservation gets back only what has not been refilled meanwhile.
algorithms[0].settle = function(r, n)
  local part = 0
  if r.owed <= n then n, part = r.owed, r.owedPart end
  r.used, r.part = bucketRefund(r.used, r.part, r.per, n, part)
  r.owed, r.owedPart = bucketRefund(r.owed, r.owedPart, r.per, n, part)
end
