-- What belongs to a job besides its record. The keys are described in _job.lua.

-- An entry of a sorted set whose order is that of the text: a time, and then an ID.
local function timedEntry(at, id)
  return string.format('%013d%016d', at, id)
end

local function idIn(entry)
  return tonumber(string.sub(entry, 14))
end

-- The latest entries of a list, with one more.
local function append(list, entry, most)
  list = list or {}
  if #list >= most then table.remove(list, 1) end
  list[#list + 1] = entry
  return list
end

local function payloadsOf(job)
  local payloads = job.rule == 'collect' and redis.call('LRANGE', base .. 'p:' .. job.id, 0, -1) or {}
  local first = redis.call('HGET', base .. 'payloads', digits(job.id))
  if first then table.insert(payloads, 1, first) end
  return payloads
end

local function dropPayloads(job)
  redis.call('HDEL', base .. 'payloads', job.id)
  if job.rule == 'collect' then redis.call('DEL', base .. 'p:' .. job.id) end
end

-- Deletes the fields of a hash that still name their job. A newer job can have taken one over.
local function deleteIfOwn(key, fields, owners)
  local own = {}
  for position, id in ipairs(callWithAll('HMGET', key, fields)) do
    if tonumber(id) == owners[position] then own[#own + 1] = fields[position] end
  end
  callWithAll('HDEL', key, own)
end

local function unindexEvents(jobs)
  local events, owners = {}, {}
  for _, job in ipairs(jobs) do
    if job.event then events[#events + 1], owners[#owners + 1] = job.event, job.id end
    if job.lane or string.find(job.labels or '', '"replayOf":', 1, true) then
      for _, event in ipairs(redis.call('LRANGE', base .. 'pe:' .. job.id, 0, -1)) do
        deleteIfOwn(base .. 'events', { event }, { job.id })
      end
      redis.call('DEL', base .. 'pe:' .. job.id)
    end
  end
  deleteIfOwn(base .. 'events', events, owners)
end
