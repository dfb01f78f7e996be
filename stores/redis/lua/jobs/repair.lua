-- Puts a page of jobs back into the indexes that have lost them, and salvages the payloads that have
-- lost their jobs. Returns the next cursor, how many were repaired, and the queue's latest losses.

local PAGE = 50
-- Long enough for a live execution to renew a lease that was lost.
local RUN_GRACE_MS = 30000

local repaired = 0

local function noteRestored(entries)
  if entries == 0 then return end
  repaired = repaired + 1
  noteLoss('indexes')
end

local function restore(...)
  noteRestored(redis.call(...))
end

local function reindex(job)
  if job.inLane then restore('ZADD', laneKey(job.lane), job.place, job.id) end
  if job.state == 'ready' then
    restore('ZADD', base .. 'ready', scoreInReady(job), job.id)
    if job.tenant then noteRestored(indexForTenant(job)) end
  elseif job.state == 'delayed' then
    restore('ZADD', base .. 'delayed', job.dueAt, job.id)
  elseif job.state == 'dead' then
    restore('ZADD', base .. 'dead', 0, timedEntry(job.diedAt, job.id))
  elseif job.state == 'running' then
    restore('SADD', base .. 'rj:' .. job.run, job.id)
    restore('ZADD', base .. 'runs', 'NX', after(RUN_GRACE_MS), job.run)
  end
end

-- Redis loses whole keys. So if the hash of jobs is shorter than that of payloads, it was lost.
local function salvageOrphans()
  if redis.call('HLEN', base .. 'jobs') >= redis.call('HLEN', base .. 'payloads') then return end
  for _, id in ipairs(redis.call('HKEYS', base .. 'payloads')) do
    if repaired == 1000 then return end
    if redis.call('HEXISTS', base .. 'jobs', id) == 0 then
      salvage(tonumber(id))
      repaired = repaired + 1
    end
  end
  -- Loading drops the entries that the lost jobs have left, which would make the counts wrong.
  for _, entry in ipairs(redis.call('ZRANGE', base .. 'dead', 0, -1)) do loadDead(entry) end
  for _, id in ipairs(redis.call('ZRANGE', base .. 'delayed', 0, -1)) do loadWaiting('delayed', id) end
end

evenWhenFull()
restoreLastId()
salvageOrphans()

local cursor, entries = unpack(redis.call('HSCAN', base .. 'jobs', request.cursor, 'COUNT', PAGE))
local blockedLanes = {}
for position = 1, #entries, 2 do
  local job = unpackRecord(JOB_FIELDS, entries[position + 1])
  job.id = tonumber(entries[position])
  reindex(job)
  if job.state == 'blocked' then blockedLanes[job.lane] = true end
end
if request.mayAdvance and repaired == 0 then
  for lane in pairs(blockedLanes) do advance(lane) end
end
if repaired > 0 then announce() end

local losses = redis.call('HVALS', base .. 'losses')
for position, loss in ipairs(losses) do losses[position] = cjson.decode(loss) end
return cjson.encode({ cursor = cursor, repaired = repaired, losses = losses })
