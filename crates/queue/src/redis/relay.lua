-- KEYS: this side's mark and stream, then the other side's.
-- ARGV: a channel and the event that wakes the other side, NX on the first visit and XX after,
-- the keys' lifetime in milliseconds, how many messages this side has sent with these, whether it
-- takes what waits for it, then the messages.
-- Returns the other side's mark, the length of this side's stream and the messages taken; or
-- nothing if this side's mark is lost, or on a first visit is another's.
local mark, outbox, other_mark, inbox = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local lifetime = ARGV[4]
if not redis.call('SET', mark, ARGV[5], ARGV[3], 'PX', lifetime) then return nil end

for i = 7, #ARGV do redis.call('XADD', outbox, '*', 'message', ARGV[i]) end
redis.call('PEXPIRE', outbox, lifetime)

local taken = {}
if ARGV[6] == '1' then
  for i, entry in ipairs(redis.call('XRANGE', inbox, '-', '+')) do taken[i] = entry[2][2] end
  redis.call('DEL', inbox)
end

if ARGV[3] == 'NX' or #ARGV > 6 or #taken > 0 then redis.call('PUBLISH', ARGV[1], ARGV[2]) end
return { redis.call('GET', other_mark), redis.call('XLEN', outbox), taken }
