-- KEYS: the prefix. ARGV: a channel and the event to publish on it, then each ticket's needs, tenant,
-- caller, order and token. Pushing a ticket again changes nothing, but mends any key that is lost.
local prefix = KEYS[1]
local listed = {}

for i = 3, #ARGV, 5 do
  local needs, tenant, caller = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local lane = prefix .. 'lane:' .. needs .. ':' .. tenant .. ':' .. caller
  redis.call('ZADD', lane, 'NX', ARGV[i + 3], ARGV[i + 4])
  if not listed[lane] then
    listed[lane] = true
    local now = redis.call('INCR', prefix .. 'clock')
    redis.call('ZADD', prefix .. 'callers:' .. needs .. ':' .. tenant, 'NX', now, caller)
    redis.call('ZADD', prefix .. 'tenants:' .. needs, 'NX', now, tenant)
    redis.call('SADD', prefix .. 'needs', needs)
  end
end

redis.call('PUBLISH', ARGV[1], ARGV[2])
