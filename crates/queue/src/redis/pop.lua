-- KEYS: the prefix. ARGV: the languages that the worker can run. Returns a token, or nothing.
local prefix = KEYS[1]
local installed = {}
for _, language in ipairs(ARGV) do installed[language] = true end

-- A lane's language may be several, as in 71@3.12.1+54.
local function can_run(language)
  for needed in string.gmatch(language, '[^+]+') do
    if not installed[needed] then return false end
  end
  return true
end

local function turns(language) return prefix .. 'turns:' .. language end
local function lane(language, caller) return prefix .. 'lane:' .. language .. ':' .. caller end

-- The first member of the runnable languages' sorted sets, and the language that has it.
local function first(languages, key_of, caller)
  local best, best_score, best_language
  for _, language in ipairs(languages) do
    local head = can_run(language) and redis.call('ZRANGE', key_of(language, caller), 0, 0, 'WITHSCORES')
    if head and head[1] and (not best or tonumber(head[2]) < best_score) then
      best, best_score, best_language = head[1], tonumber(head[2]), language
    end
  end
  return best, best_language
end

-- This goes round again only when a lane was evicted from under its caller.
while true do
  local languages = redis.call('SMEMBERS', prefix .. 'languages')
  local caller, listed_in = first(languages, turns)
  if not caller then return nil end

  local token, language = first(languages, lane, caller)
  language = language or listed_in
  if token then redis.call('ZREM', lane(language, caller), token) end
  if redis.call('EXISTS', lane(language, caller)) == 0 then
    redis.call('ZREM', turns(language), caller)
    if redis.call('EXISTS', turns(language)) == 0 then
      redis.call('SREM', prefix .. 'languages', language)
    end
  end

  if token then
    -- The caller goes to the back in every language, or more languages would buy more turns.
    local now = redis.call('INCR', prefix .. 'clock')
    for _, other in ipairs(languages) do redis.call('ZADD', turns(other), 'XX', now, caller) end
    return token
  end
end
