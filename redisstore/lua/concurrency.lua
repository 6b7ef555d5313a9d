-- Leases are holds, and holds.lua keeps used equal to their total.
algorithms[4] = {
  advance = function(_, used) return used, 0 end,
  life = function() return 0 end,
  refund = function() end,
  leased = true,
}
