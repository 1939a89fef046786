-- KEYS: the prefix. ARGV: the worker's memory; the number of rooms that are full, and each of them,
-- as `many` or as `many:CALLER`; then the other needs that it meets. Returns a token, or nothing.
local prefix = KEYS[1]
local memory, full_count = tonumber(ARGV[1]), tonumber(ARGV[2])
local full, met = {}, {}
for i = 3, 2 + full_count do full[ARGV[i]] = true end
for i = 3 + full_count, #ARGV do met[ARGV[i]] = true end

local function meets(needs)
  for need in string.gmatch(needs, '[^+]+') do
    local size = tonumber(string.match(need, '^m(%d+)$') or '')
    if full[need] or not (met[need] or (size and size <= memory)) then return false end
  end
  return true
end

local function has_room(needs, caller)
  for need in string.gmatch(needs, '[^+]+') do
    if full[need .. ':' .. caller] then return false end
  end
  return true
end

local function turns(needs) return prefix .. 'turns:' .. needs end
local function lane(needs, caller) return prefix .. 'lane:' .. needs .. ':' .. caller end

-- The first caller in line for these needs that the worker has room for, and that caller's score.
local function first_caller(needs)
  local callers = redis.call('ZRANGE', turns(needs), 0, full_count, 'WITHSCORES')
  for i = 1, #callers, 2 do
    if has_room(needs, callers[i]) then return callers[i], callers[i + 1] end
  end
end

local function first_token(needs, caller)
  if has_room(needs, caller) then
    return unpack(redis.call('ZRANGE', lane(needs, caller), 0, 0, 'WITHSCORES'))
  end
end

-- The lowest scored of what `first` gives for the needs that are met, and the needs that have it.
local function best_of(all_needs, first, caller)
  local best, best_score, best_needs
  for _, needs in ipairs(all_needs) do
    if meets(needs) then
      local member, score = first(needs, caller)
      if member and (not best or tonumber(score) < best_score) then
        best, best_score, best_needs = member, tonumber(score), needs
      end
    end
  end
  return best, best_needs
end

-- This goes round again only when a lane was evicted from under its caller.
while true do
  local all_needs = redis.call('SMEMBERS', prefix .. 'needs')
  local caller, listed_in = best_of(all_needs, first_caller)
  if not caller then return nil end

  local token, needs = best_of(all_needs, first_token, caller)
  needs = needs or listed_in
  if token then redis.call('ZREM', lane(needs, caller), token) end
  if redis.call('EXISTS', lane(needs, caller)) == 0 then
    redis.call('ZREM', turns(needs), caller)
    if redis.call('EXISTS', turns(needs)) == 0 then redis.call('SREM', prefix .. 'needs', needs) end
  end

  if token then
    -- The caller goes to the back in every line that it could have been served from, or more
    -- languages would buy more turns. In the rest it keeps its place, or it could starve there.
    local now = redis.call('INCR', prefix .. 'clock')
    for _, other in ipairs(all_needs) do
      if meets(other) and has_room(other, caller) then
        redis.call('ZADD', turns(other), 'XX', now, caller)
      end
    end
    return token
  end
end
