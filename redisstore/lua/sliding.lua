-- used is the cost admitted in the window that holds at, and part that of the
-- window before.
algorithms[2] = {
  advance = function(at, used, part, per, _, _, now)
    local start = now - now % per
    if at >= start then return used, part end
    return 0, at >= start - per and used or 0
  end,
  life = function(at, used, _, per) return (used > 0 and 2 or 1) * per - at % per end,
  load = function(at, used, part, per)
    return part == 0 and used or used + muldiv(part, per - at % per, per - 1, per)
  end,
}

-- Only general.lua needs the rest.
algorithms[2].refund = function(r, n, chargedAt)
  local start = r.at - r.at % r.per
  if chargedAt >= start then
    r.used = max(r.used - n, 0)
  elseif chargedAt >= start - r.per then
    r.part = max(r.part - n, 0)
  end
end
