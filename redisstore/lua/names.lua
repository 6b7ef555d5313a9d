local call, pack, unpack_ = redis.call, struct.pack, struct.unpack
local min, max, format = math.min, math.max, string.format

-- A record is a string: a mark, at, used, part and the bucket's rate. A key with
-- a lockout, holds or a log has another mark and ten doubles more.
local SHORT, SHORT_FORM = 177, '<Bi7I6I6I5'
local LONG, LONG_FORM = 178, '<Bi7I6I6I5dddddddddd'
