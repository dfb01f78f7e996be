-- Returns a queue's totals, its counters for each five minutes since a time, and the size of its history.

local function copy(key, into, isWanted)
  local fields = redis.call('HGETALL', base .. key)
  for position = 1, #fields, 2 do
    if isWanted(fields[position]) then into[fields[position]] = tonumber(fields[position + 1]) end
  end
end

local totals, buckets = {}, {}
copy('totals', totals, function() return true end)
if request.since then
  for day = math.floor(math.max(request.since, now - 8 * DAY_MS) / DAY_MS), math.floor(now / DAY_MS) do
    copy('day:' .. day, buckets, function(name) return tonumber(string.match(name, '%d+')) >= request.since end)
  end
end
local limits = redis.call('HGET', base .. 'meta', 'history')
return cjson.encode({
  totals = totals, buckets = buckets, kept = redis.call('ZCARD', base .. 'finished'),
  limits = limits and cjson.decode(limits) or nil,
})
