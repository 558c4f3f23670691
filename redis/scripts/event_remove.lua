-- Deletes entries. KEYS: the backlogs, the stream. ARGV: the topic, and each entry's place and id.
local removed = 0
for at = 2, #ARGV, 2 do
  -- If Redis has lost data and its clock went back, another entry may have the place.
  local entry = redis.call('XRANGE', KEYS[2], ARGV[at], ARGV[at])[1]
  if entry and entry[2][2] == ARGV[at + 1] then
    redis.call('XDEL', KEYS[2], ARGV[at])
    removed = removed + tonumber(entry[2][4])
  end
end

if redis.call('XLEN', KEYS[2]) == 0 then
  redis.call('DEL', KEYS[2])
  redis.call('HDEL', KEYS[1], ARGV[1])
elseif removed > 0 then
  redis.call('HINCRBY', KEYS[1], ARGV[1], -removed)
end
return removed
