-- used is the cost admitted in the window that holds at, and part that of the
-- window before.
algorithms[2] = {
  advance = function(r, now)
    local start = now - now % r.per
    if r.at < start - r.per then
      r.used, r.part = 0, 0
    elseif r.at < start then
      r.used, r.part = 0, r.used
    end
  end,
  load = function(r)
    local per = r.per
    return r.used + muldiv(r.part, per - r.at % per, per - 1, per)
  end,
  refund = function(r, n, chargedAt)
    local start = r.at - r.at % r.per
    if chargedAt >= start then
      r.used = max(r.used - n, 0)
    elseif chargedAt >= start - r.per then
      r.part = max(r.part - n, 0)
    end
  end,
  life = function(r)
    return (r.used > 0 and 2 or 1) * r.per - r.at % r.per
  end,
}
