-- Nearly every call is a plain Take that is admitted, and this loop does those
-- in local variables, at a third of the cost of general.lua. On meeting anything
-- else it takes back the call's earlier entries and hands the whole call over.
-- Its answer is the bare record, which stands for the verdict "applied".
local MORE, PLAIN, ENTRY_BYTES = 8, 16, 71
local position, start, replied, earlier, undo, run = 3, 3, 1, 0
while position <= #args do
  local head, index, count, capacity, per, step, cost, now = unpack_('<BHdddddd', args, position)
  local algorithm, value, record, before, after = algorithms[head % MORE], values[index]
  if now == 0 then now = clock end
  if head >= PLAIN and algorithm.take then
    record, before, after = algorithm.take(KEYS[index], value, count, per, step, cost, now)
  elseif head >= PLAIN and (not value or #value == 25) then
    local life, load, mark, at, used, part, rate = algorithm.life, algorithm.load, SHORT, now, 0, 0
    if value then
      mark, at, used, part, rate = unpack_(SHORT_FORM, value)
      before = at + life(at, used, part, per, rate)
      if now > at then used, part = algorithm.advance(at, used, part, per, rate, nil, now) end
    end
    if mark == SHORT and now >= at and cost <= capacity - (load and load(now, used, part, per) or used) then
      used = used + cost
      record, after = pack(SHORT_FORM, SHORT, now, used, part, count), now + life(now, used, part, per, count)
    end
  end
  if record then
    position, replied = position + ENTRY_BYTES, replied + 1
    if head >= PLAIN + MORE then
      undo = undo or {}
      undo[earlier + 1], undo[earlier + 2], undo[earlier + 3], earlier = index, value, expires[index], earlier + 3
    else
      start, earlier = position, 0
    end
    values[index], reply[replied] = record, record
    if not value or now ~= clock or before - before % step ~= after - after % step then
      expires[index] = expiry(after, now, step)
    end
  else
    for i = earlier, 3, -3 do
      values[undo[i - 2]], expires[undo[i - 2]], replied = undo[i - 1], undo[i], replied - 1
    end
    run = run or general(args, clock, values, expires, reply, algorithms, expiry)
    position, replied = run(start, replied)
    start, earlier = position, 0
  end
end

-- A key that many calls share is written once.
for i = 1, records do
  local value = values[i]
  if expires[i] then
    call('SET', KEYS[i], value, 'PXAT', expires[i])
  elseif value and value ~= stored[i] then
    call('SETRANGE', KEYS[i], '0', value)
  end
end
return table.concat(reply, '', 1, replied)
