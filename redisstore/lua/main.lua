-- Nearly every call is a plain Take that is admitted, and this loop does those
-- in local variables, at a third of the cost of general.lua. On meeting anything
-- else it takes back the call's earlier entries and hands the whole call over.
-- Its answer is the bare record, which stands for the verdict "applied".
local MORE, PLAIN, ENTRY_BYTES = 8, 16, 63
local position, start, replied, earlier, undo, run = 3, 3, 1, 0, {}
while position <= #args do
  local head, index, count, capacity, per, cost, now = unpack_('<BHddddd', args, position)
  local value, record = values[index], false
  if now == 0 then now = clock end
  if head >= PLAIN and (not value or #value == 25) then
    local algorithm, mark, at, used, part, rate = algorithms[head % MORE], SHORT, now, 0, 0
    if value then mark, at, used, part, rate = unpack_(SHORT_FORM, value) end
    if now > at then used, part = algorithm.advance(at, used, part, per, rate, nil, now) end
    local load = algorithm.load
    if mark == SHORT and now >= at and cost <= capacity - (load and load(now, used, part, per) or used) then
      used = used + cost
      record = pack(SHORT_FORM, SHORT, now, used, part, count)
      if head >= PLAIN + MORE then
        undo[earlier + 1], undo[earlier + 2], undo[earlier + 3], earlier = index, value, expires[index], earlier + 3
      end
      values[index], expires[index] = record, expiry(now + algorithm.life(now, used, part, per, count), now)
      position, replied = position + ENTRY_BYTES, replied + 1
      reply[replied] = record
      if head < PLAIN + MORE then start, earlier = position, 0 end
    end
  end
  if not record then
    for i = earlier, 3, -3 do
      values[undo[i - 2]], expires[undo[i - 2]], reply[#reply] = undo[i - 1], undo[i], nil
    end
    run = run or general()
    position = run(start)
    start, earlier, replied = position, 0, #reply
  end
end

-- A key that many calls share is written once.
for i = 1, records do
  if expires[i] then call('SET', KEYS[i], values[i], 'PXAT', expires[i]) end
end
return table.concat(reply)
