-- used is the cost admitted in the window that holds at. For a calendar
-- period, Go sends the bounds of the three nearest.
local function window(r, t)
  local b = r.bounds
  if not b then
    local start = t - t % r.per
    return start, start + r.per
  end
  local i = t < b[2] and 1 or t < b[3] and 2 or 3
  return b[i], b[i + 1]
end

algorithms[3] = {
  advance = function(r, now)
    if r.at < window(r, now) then r.used = 0 end
  end,
  refund = function(r, n, chargedAt)
    if chargedAt >= window(r, r.at) then r.used = max(r.used - n, 0) end
  end,
  life = function(r)
    local _, stop = window(r, r.at)
    return r.used > 0 and stop - r.at or 0
  end,
}
