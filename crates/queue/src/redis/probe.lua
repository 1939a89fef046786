-- KEYS: a key that nothing else uses. ARGV: a channel that nobody listens to.
-- Runs every command that the queue needs, and leaves nothing behind.
local key = KEYS[1]

-- A full Redis refuses only the first write of a script, so that must be one which takes memory.
redis.call('SET', key, 0, 'PX', 1000)
redis.call('INCR', key)
redis.call('GET', key)
redis.call('DEL', key)

redis.call('ZADD', key, 0, 'member')
redis.call('ZRANGE', key, 0, 0)
redis.call('ZREM', key, 'member')

redis.call('SADD', key, 'member')
redis.call('SMEMBERS', key)
redis.call('SREM', key, 'member')

redis.call('XADD', key, '*', 'field', 'value')
redis.call('PEXPIRE', key, 1000)
redis.call('XLEN', key)
redis.call('XRANGE', key, '-', '+')
redis.call('EXISTS', key)
redis.call('DEL', key)

redis.call('PUBLISH', ARGV[1], '')
