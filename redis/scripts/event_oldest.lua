-- Returns the place, id, count and body of a stream's first entries.
-- KEYS: the backlogs, the stream. ARGV: the topic, and the events and bytes after which to stop.
local found, events, bytes, from = {}, tonumber(ARGV[2]), tonumber(ARGV[3]), '-'
while true do
  local entries = redis.call('XRANGE', KEYS[2], from, '+', 'COUNT', 8)
  for _, entry in ipairs(entries) do
    local fields = entry[2]
    for _, part in ipairs({entry[1], fields[2], fields[4], fields[6]}) do
      found[#found + 1] = part
    end
    events, bytes, from = events - tonumber(fields[4]), bytes - #fields[6], '(' .. entry[1]
    if events <= 0 or bytes <= 0 then
      return found
    end
  end
  if #entries < 8 then
    if #found == 0 then
      redis.call('HDEL', KEYS[1], ARGV[1]) -- in case the stream was deleted from outside
    end
    return found
  end
end
