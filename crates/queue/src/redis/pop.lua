-- KEYS: the prefix. ARGV: the worker's memory; the number of rooms that are full, and each of them,
-- as `many`, `many:TENANT` or `many:TENANT:CALLER`; then the other needs that it meets. Returns a
-- token, or nothing.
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

local function has_room(needs, tenant, caller)
  for need in string.gmatch(needs, '[^+]+') do
    local room = need .. ':' .. tenant
    if full[room] or full[room .. ':' .. caller] then return false end
  end
  return true
end

local function tenants(needs) return prefix .. 'tenants:' .. needs end
local function callers(needs, tenant) return prefix .. 'callers:' .. needs .. ':' .. tenant end
local function lane(needs, tenant, caller)
  return prefix .. 'lane:' .. needs .. ':' .. tenant .. ':' .. caller
end

-- The first member of a sorted set that `fits`, and its score. Only one whose room is full can stand
-- before it.
local function first_in(key, fits)
  local members = redis.call('ZRANGE', key, 0, full_count, 'WITHSCORES')
  for i = 1, #members, 2 do
    if fits(members[i]) then return members[i], members[i + 1] end
  end
end

local function first_caller(needs, tenant)
  return first_in(callers(needs, tenant), function(caller) return has_room(needs, tenant, caller) end)
end

-- A tenant whose callers were evicted is chosen too, so that it is taken off the list.
local function first_tenant(needs)
  return first_in(tenants(needs), function(tenant)
    return full_count == 0 or first_caller(needs, tenant)
      or redis.call('EXISTS', callers(needs, tenant)) == 0
  end)
end

local function first_token(needs, tenant, caller)
  if has_room(needs, tenant, caller) then
    return unpack(redis.call('ZRANGE', lane(needs, tenant, caller), 0, 0, 'WITHSCORES'))
  end
end

local lines = {}
for _, needs in ipairs(redis.call('SMEMBERS', prefix .. 'needs')) do
  if meets(needs) then table.insert(lines, needs) end
end

-- The lowest scored of what `first` gives for each line, and the needs of the line that has it.
local function best_of(first, tenant, caller)
  local best, best_score, best_needs
  for _, needs in ipairs(lines) do
    local member, score = first(needs, tenant, caller)
    if member and (not best or tonumber(score) < best_score) then
      best, best_score, best_needs = member, tonumber(score), needs
    end
  end
  return best, best_needs
end

-- Takes whoever has nothing left in a line off its lists.
local function tidy(needs, tenant, caller)
  if caller then
    if redis.call('EXISTS', lane(needs, tenant, caller)) == 1 then return end
    redis.call('ZREM', callers(needs, tenant), caller)
  end
  if redis.call('EXISTS', callers(needs, tenant)) == 1 then return end
  redis.call('ZREM', tenants(needs), tenant)
  if redis.call('EXISTS', tenants(needs)) == 0 then redis.call('SREM', prefix .. 'needs', needs) end
end

-- This goes round again only when a key was evicted from under its tenant or its caller.
while true do
  local tenant, tenant_in = best_of(first_tenant)
  if not tenant then return nil end
  local caller, caller_in = best_of(first_caller, tenant)
  local token, needs
  if caller then token, needs = best_of(first_token, tenant, caller) end
  if token then redis.call('ZREM', lane(needs, tenant, caller), token) end
  tidy(needs or caller_in or tenant_in, tenant, caller)

  if token then
    -- Both go to the back in every line that they could have been served from, or more languages
    -- would buy more turns. In the rest they keep their places, or they could starve there.
    local now = redis.call('INCR', prefix .. 'clock')
    for _, other in ipairs(lines) do
      if has_room(other, tenant, caller) then
        redis.call('ZADD', callers(other, tenant), 'XX', now, caller)
        redis.call('ZADD', tenants(other), 'XX', now, tenant)
      end
    end
    return token
  end
end
