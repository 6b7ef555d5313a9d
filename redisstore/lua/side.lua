-- side runs a command on a record's log or holds. If something else has been
-- stored under that name, it is replaced.
local function side(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if not string.find(reply.err, 'WRONGTYPE') then error(reply) end
  call('UNLINK', key)
  return call(command, key, ...)
end
