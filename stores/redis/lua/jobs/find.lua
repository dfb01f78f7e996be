-- Finds a job for each query: by its ID, by its event ID, or as its group's newest, else the one that
-- died last there. Stops early once their payloads are as large as one job may be.

local function idOf(query)
  if query.event then
    return redis.call('GET', base .. 'e:' .. query.event) or redis.call('HGET', base .. 'events', query.event)
  end
  if query.lane then
    return redis.call('ZRANGE', laneKey(query.lane), -1, -1)[1]
      or (deadInLane(query.lane, 1)[1] or {}).id
      or redis.call('HGET', base .. 'replaceable', query.lane)
  end
  return query.id <= (tonumber(redis.call('HGET', base .. 'meta', 'lastId')) or 0) and query.id
end

catchUp()
local matches, totalBytes = {}, 0
for position, query in ipairs(request.queries) do
  local id = tonumber(idOf(query))
  local job = loadJob(id)
  matches[position] = { id = id, job = job and describeJob(job, request.withPayloads) }
  totalBytes = totalBytes + (job and job.bytes or 0)
  if request.withPayloads and totalBytes >= request.maxJobBytes then break end
end
return cjson.encode(matches)
