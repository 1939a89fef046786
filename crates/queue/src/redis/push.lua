-- KEYS: the prefix. ARGV: a channel and the event to publish on it, then each ticket's needs,
-- caller, order and token. Pushing a ticket again changes nothing, but mends any key that is lost.
local prefix = KEYS[1]
local listed = {}

for i = 3, #ARGV, 4 do
  local needs, caller = ARGV[i], ARGV[i + 1]
  local lane = prefix .. 'lane:' .. needs .. ':' .. caller
  redis.call('ZADD', lane, 'NX', ARGV[i + 2], ARGV[i + 3])
  if not listed[lane] then
    listed[lane] = true
    redis.call('ZADD', prefix .. 'turns:' .. needs, 'NX', redis.call('INCR', prefix .. 'clock'), caller)
    redis.call('SADD', prefix .. 'needs', needs)
  end
end

redis.call('PUBLISH', ARGV[1], ARGV[2])
