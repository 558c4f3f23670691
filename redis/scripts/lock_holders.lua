-- Answers a JSON array of the locks among KEYS that are held.
local held = {}
for i, key in ipairs(KEYS) do
  local lock = read(key)
  if lock.count > 0 then
    table.insert(held, {name = ARGV[i], owner = lock.owner, fence = lock.fence, count = lock.count,
      since = lock.since, ends = digits(last_end(lock))})
  end
end
return #held > 0 and cjson.encode(held) or '[]'
