-- Begins every lock script. A lock is a hash with its owner, fence and since,
-- and a field "t:TOKEN" for each hold, whose value is "END:TTL" in milliseconds.
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

-- Lua's own conversion keeps only 14 digits, and a fence has 16.
local function digits(number) return string.format('%.0f', number) end

local function read(key)
  local lock = {holds = {}, count = 0, ended = {}}
  local fields = redis.call('HGETALL', key)
  for i = 1, #fields, 2 do
    local field, value = fields[i], fields[i + 1]
    if field:sub(1, 2) ~= 't:' then
      lock[field] = value
    else
      local ends, ttl = value:match('(%d+):(%d+)')
      if tonumber(ends) > now then
        lock.holds[field], lock.count = {ends = tonumber(ends), ttl = tonumber(ttl)}, lock.count + 1
      else
        table.insert(lock.ended, field)
      end
    end
  end
  return lock
end

local function last_end(lock)
  local last = 0
  for _, hold in pairs(lock.holds) do last = math.max(last, hold.ends) end
  return last
end
