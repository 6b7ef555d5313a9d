-- used is the tokens missing, and part the progress towards the next one.
local function bucketRefund(used, part, per, n, nPart)
  used, part = used - n, part - nPart
  if part < 0 then used, part = used + 1, part + per end
  if used <= 0 then return 0, 0 end
  return used, part
end

algorithms[0] = {
  advance = function(r, now)
    local gained, part = muldiv(now - r.at, r.rate, r.part, r.per)
    if gained >= r.used then
      r.used, r.part = 0, 0
    else
      r.used, r.part = r.used - gained, part
    end
  end,
  refund = function(r, n)
    r.used, r.part = bucketRefund(r.used, r.part, r.per, n, 0)
  end,
  -- A reservation gets back only what has not been refilled meanwhile.
  settle = function(r, n)
    local part = 0
    if r.owed <= n then n, part = r.owed, r.owedPart end
    r.used, r.part = bucketRefund(r.used, r.part, r.per, n, part)
    r.owed, r.owedPart = bucketRefund(r.owed, r.owedPart, r.per, n, part)
  end,
  life = function(r) return (r.used * r.per - r.part) / r.rate + 1 end,
}
