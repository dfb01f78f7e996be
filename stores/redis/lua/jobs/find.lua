-- Finds a job for each query: by ID, or by a digest, as an event ID or else as a lane's newest job.

local function idOf(query)
  if query.id then
    local lastId = tonumber(redis.call('HGET', base .. 'meta', 'lastId')) or 0
    return query.id <= lastId and query.id or nil
  end
  return tonumber(
    redis.call('GET', base .. 'e:' .. query.digest)
      or redis.call('ZRANGE', laneKey(query.digest), -1, -1)[1]
      or redis.call('HGET', base .. 'replaceable', query.digest)
  )
end

catchUp()
local matches = {}
for position, query in ipairs(request.queries) do
  local id = idOf(query)
  local job = loadJob(id)
  matches[position] = { id = id, job = job and describeJob(job) }
end
return cjson.encode(matches)
