-- Appends entries to their topics' streams, all or none.
-- KEYS: the backlogs, this call's answer, and each entry's stream.
-- ARGV: for each entry its id, topic, count, the topic's limit, and its body.
-- Returns the topic that is full, or ''.
local answer = redis.call('GET', KEYS[2])
if answer then
  return answer -- the client repeats a call whose reply was lost
end

answer = ''
local added = {}
for at = 0, #ARGV - 1, 5 do
  local topic = ARGV[at + 2]
  local held = tonumber(redis.call('HGET', KEYS[1], topic)) or 0
  added[topic] = (added[topic] or 0) + tonumber(ARGV[at + 3])
  if held > 0 and held + added[topic] > tonumber(ARGV[at + 4]) then
    answer = topic
  end
end

-- Redis refuses a script for want of memory only at its first write.
if answer == '' then
  for at = 0, #ARGV - 1, 5 do
    redis.call('XADD', KEYS[3 + at / 5], '*', 'id', ARGV[at + 1], 'count', ARGV[at + 3], 'body', ARGV[at + 5])
    redis.call('HINCRBY', KEYS[1], ARGV[at + 2], ARGV[at + 3])
  end
end
redis.call('SET', KEYS[2], answer, 'EX', 10)
return answer
