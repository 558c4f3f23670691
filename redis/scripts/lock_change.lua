-- Acquires, renews or releases one hold, and answers {outcome, count, fence, end}.
-- Each is safe to run twice, since the client repeats a command whose reply is lost.
local key, receipt, fence_key, by_name, by_end = unpack(KEYS)
local action, name, field, ttl, caller, max_count = ARGV[1], ARGV[2], 't:' .. ARGV[3], tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6])
local DONE, HELD, LOST, TOO_DEEP = 0, 1, 2, 3
-- Longer than the client goes on repeating a command.
local RECEIPT_MS = 15000

local lock = read(key)
local hold = lock.holds[field]

-- Makes the key, and its place in the list, last as long as its holds.
local function settle()
  if lock.count == 0 then
    redis.call('DEL', key)
    redis.call('ZREM', by_name, name)
    redis.call('ZREM', by_end, name)
    return
  end
  for _, ended in ipairs(lock.ended) do
    if not lock.holds[ended] then redis.call('HDEL', key, ended) end
  end
  local ends = digits(last_end(lock))
  redis.call('PEXPIREAT', key, ends)
  redis.call('ZADD', by_name, 0, name)
  redis.call('ZADD', by_end, ends, name)
end

-- Each grant takes more expired names off the list than it adds.
local function unlist_expired()
  local expired = redis.call('ZRANGEBYSCORE', by_end, '-inf', digits(now), 'LIMIT', 0, 20)
  if #expired > 0 then
    redis.call('ZREM', by_name, unpack(expired))
    redis.call('ZREM', by_end, unpack(expired))
  end
end

if action == 'release' then
  -- The receipt tells a repeat of this very call that it succeeded, and stops
  -- a late copy of the acquire from bringing the hold back.
  if not hold then
    if redis.call('GET', receipt) == caller then return {DONE, lock.count, 0, 0} end
    redis.call('SET', receipt, '', 'PX', RECEIPT_MS, 'NX')
    return {LOST, 0, 0, 0}
  end
  redis.call('HDEL', key, field)
  lock.holds[field], lock.count = nil, lock.count - 1
  settle()
  redis.call('SET', receipt, caller, 'PX', RECEIPT_MS)
  return {DONE, lock.count, 0, 0}
end

if not hold then
  if action == 'renew' or redis.call('EXISTS', receipt) == 1 then return {LOST, 0, 0, 0} end
  if lock.count > 0 and lock.owner ~= caller then return {HELD, 0, 0, 0} end
  if lock.count >= max_count then return {TOO_DEEP, 0, 0, 0} end
  if lock.count == 0 then
    lock.fence = digits(math.max((redis.call('GET', fence_key) or 0) + 1, micros))
    redis.call('SET', fence_key, lock.fence)
    redis.call('HSET', key, 'owner', caller, 'fence', lock.fence, 'since', digits(now))
    unlist_expired()
  end
  hold = {ends = 0, ttl = ttl}
  lock.holds[field], lock.count = hold, lock.count + 1
end
-- now was rounded down, and a hold must not be shorter than its ttl.
hold.ends = math.max(hold.ends, now + 1 + (ttl > 0 and ttl or hold.ttl))
redis.call('HSET', key, field, digits(hold.ends) .. ':' .. digits(hold.ttl))
settle()
return {DONE, lock.count, tonumber(lock.fence), hold.ends}
