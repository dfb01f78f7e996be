-- What the job operations share about a queue as a whole.

-- This order is the stored format: add at the end only.
local RUN_FIELDS = { 'token', 'startedAt', 'policy', 'waited', 'instance', 'lastWrite' }

local function loadRun(id)
  return unpackRecord(RUN_FIELDS, redis.call('GET', base .. 'r:' .. id))
end

local function saveRun(id, run, leaseMs)
  redis.call('SET', base .. 'r:' .. id, packRecord(RUN_FIELDS, run))
  redis.call('ZADD', base .. 'runs', after(leaseMs), id)
end

local function deleteRun(id)
  redis.call('DEL', base .. 'r:' .. id)
  redis.call('ZREM', base .. 'runs', id)
  redis.call('ZREM', base .. 'suspended', id)
  redis.call('SREM', base .. 'tenant-runs', id)
end

local function jobsOfRun(id)
  local jobs = {}
  for _, jobId in ipairs(redis.call('SMEMBERS', base .. 'rj:' .. id)) do
    local job = loadJob(jobId)
    if job and job.run == id then table.insert(jobs, job) else redis.call('SREM', base .. 'rj:' .. id, jobId) end
    if not job then salvage(tonumber(jobId)) end
  end
  return jobs
end

local function jobsHeldBy(runs)
  local count = 0
  for _, id in ipairs(redis.call('ZRANGE', base .. runs, 0, -1)) do
    count = count + redis.call('SCARD', base .. 'rj:' .. id)
  end
  return count
end

-- Gives a job up. One whose execution is at work keeps its group until that attempt ends.
local function giveUp(job, how)
  local run = job.run
  if run and not isSuspended(run) then
    if how == 'erased' or not job.finished then job.finished, job.ending = true, how end
    return saveJob(job)
  end
  drop(job, how)
  if run and redis.call('EXISTS', base .. 'rj:' .. run) == 0 then deleteRun(run) end
end

-- Stands in for a run whose record is lost. Its retry policy may have forbidden a retry, so its jobs go dead.
local LOST_RUN = { policy = { maxAttempts = 0 } }

-- Without its last ID, a queue would give out the IDs of jobs that are still there.
local function restoreLastId()
  if redis.call('HEXISTS', base .. 'meta', 'lastId') == 1 then return end
  local lastId = 0
  for _, name in ipairs({ 'jobs', 'payloads', 'history' }) do
    for _, id in ipairs(redis.call('HKEYS', base .. name)) do lastId = math.max(lastId, tonumber(id)) end
  end
  if lastId == 0 then return end
  redis.call('HSET', base .. 'meta', 'lastId', lastId)
  noteLoss('settings')
end

-- Reserves that many IDs, and returns the one before the first.
local function reserveIds(howMany)
  restoreLastId()
  return redis.call('HINCRBY', base .. 'meta', 'lastId', howMany) - howMany
end

-- The job behind an entry of the index of ready or of delayed jobs.
local function loadWaiting(state, id)
  return loadListed(base .. state, id, id, function(job) return job.state == state end)
end

-- The job behind an entry of the index of dead jobs.
local function loadDead(entry)
  return loadListed(base .. 'dead', entry, idIn(entry), function(job)
    return job.diedAt and timedEntry(job.diedAt, job.id) == entry
  end)
end

-- Tells triggers to look. A user without the right to the channel still has their polling.
local function announce()
  local prefix, queue = string.match(base, '^(.*):{(.*)}:$')
  redis.pcall('PUBLISH', prefix .. ':queues', queue)
end

-- Keeps a reply for far longer than any operation is retried.
local function keepReceipt(name, reply)
  redis.call('SET', base .. 'receipt:' .. name, reply, 'PX', 5 * 60 * 1000)
end

-- Carries out an operation, unless it has been sent before: then its reply is the earlier one.
local function once(step)
  local reply = redis.call('GET', base .. 'receipt:' .. request.receipt)
  if not reply then
    reply = cjson.encode(step())
    keepReceipt(request.receipt, reply)
  end
  return reply
end

-- Carries out an operation on the request's jobs once. Its reply is the IDs of those for which `act` returned true.
local function actOnJobs(act)
  evenWhenFull()
  return once(function()
    local ids = {}
    for _, id in ipairs(request.ids) do
      local job = loadJob(id)
      if job and act(job) then table.insert(ids, id) end
    end
    announce()
    return ids
  end)
end

-- Ends runs whose leases have lapsed, and readies the jobs and tenants that have come due, a bounded number of each.
local function catchUp()
  evenWhenFull()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', base .. 'runs', '-inf', now, 'LIMIT', 0, 10)) do
    local run = loadRun(id)
    if not run then
      run = LOST_RUN
      noteLoss('runs')
    end
    local settlement = run.waited and { outcome = 'dead', reason = 'wait_expired' }
      or { outcome = 'failed', reason = 'crashed' }
    for _, job in ipairs(jobsOfRun(id)) do retire(job, run.policy, settlement) end
    deleteRun(id)
  end
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', base .. 'delayed', '-inf', now, 'LIMIT', 0, 1000)) do
    local job = loadWaiting('delayed', id)
    if job then move(job, 'ready') end
  end
  unblockTenants(redis.call('ZRANGEBYSCORE', base .. 'blocked', '-inf', now, 'LIMIT', 0, 1000))
end

-- Whether the queue is paused, and until when it is held back, if it is.
local function restraints()
  local meta = redis.call('HMGET', base .. 'meta', 'paused', 'heldUntil')
  local heldUntil = tonumber(meta[2]) or 0
  return meta[1] == '1', heldUntil > now and heldUntil or nil
end

-- What the request's limits, a pause or a hold leave: executions, and starts up to `most`.
local function capacity(most)
  local atWork = redis.call('ZCARD', base .. 'runs') - redis.call('ZCARD', base .. 'suspended')
  local freeSlots = math.max(request.concurrency - math.max(atWork, 0), 0)
  local paused, heldUntil = restraints()
  if freeSlots == 0 or paused or heldUntil then return freeSlots, 0 end
  if not request.rate then return freeSlots, most end
  local recent = redis.call('ZCOUNT', base .. 'starts', now + 1, '+inf')
  return freeSlots, math.max(math.min(most, request.rate.starts - recent), 0)
end
