-- used is the cost admitted in the window that holds at. For a calendar
-- period, Go sends the bounds of the three nearest.
local function window(t, per, r)
  local b = r and r.bounds
  if not b then
    local start = t - t % per
    return start, start + per
  end
  local i = t < b[2] and 1 or t < b[3] and 2 or 3
  return b[i], b[i + 1]
end

algorithms[3] = {
  advance = function(at, used, _, per, _, r, now)
    return at < window(now, per, r) and 0 or used, 0
  end,
  life = function(at, used, _, per, _, r)
    local _, stop = window(at, per, r)
    return used > 0 and stop - at or 0
  end,
}

-- Only general.lua needs the rest.
algorithms[3].refund = function(r, n, chargedAt)
  if chargedAt >= window(r.at, r.per, r) then r.used = max(r.used - n, 0) end
end
