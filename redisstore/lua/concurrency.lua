-- Leases are holds, and holds.lua keeps used equal to their total.
local function nothing() return 0 end

algorithms[4] = { advance = nothing, refund = nothing, life = nothing, leased = true }
