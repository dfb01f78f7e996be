-- Starts a run with the next ready jobs, as far as the limits allow, and returns them.
-- A job that must run alone ends the batch before it, or is the whole batch.

-- Loads a ready job with its payloads. One that has lost any is dead.
local function loadWhole(id)
  local job = loadWaiting('ready', id)
  if not job then return nil end
  job.payloads = payloadsOf(job)
  if #job.payloads >= (job.rule == 'collect' and job.arrivals or 1) then return job end
  job.reason, job.message = 'lost', nil
  kill(job)
  noteLoss('payloads')
end

local function nextBatch()
  local _, allowed = capacity(request.batchSize)
  local jobs, totalBytes = {}, 0
  if allowed == 0 then return jobs end
  for _, id in ipairs(redis.call('ZRANGE', base .. 'ready', 0, allowed - 1)) do
    local job = loadWhole(id)
    if job then
      totalBytes = totalBytes + job.bytes
      if #jobs > 0 and (job.solo or totalBytes > request.maxJobBytes) then break end
      table.insert(jobs, job)
      if job.solo then break end
    end
  end
  return jobs
end

-- Moves the jobs from ready to running, with one call for each key.
local function startAll(jobs)
  local ids, records, starts, waitsMs = {}, {}, {}, {}
  for position, job in ipairs(jobs) do
    job.isOpen, job.attempts, job.startedAt = nil, job.attempts + 1, now
    job.executions, waitsMs[position] = append(job.executions, request.holder, 25), now - job.dueAt
    job.state, job.run = 'running', request.run
    local id = digits(job.id)
    ids[position], records[2 * position - 1], records[2 * position] = id, id, packRecord(JOB_FIELDS, job)
    if request.rate then
      starts[2 * position - 1], starts[2 * position] = after(request.rate.windowMs), request.run .. id
    end
  end
  callWithAll('ZREM', base .. 'ready', ids)
  callWithAll('SADD', base .. 'rj:' .. request.run, ids)
  callWithAll('HSET', base .. 'jobs', records)
  callWithAll('ZADD', base .. 'starts', starts)
  observe('wait', waitsMs)
end

local run, jobs = loadRun(request.run)
if run then
  jobs = jobsOfRun(request.run)
else
  catchUp()
  run, jobs = { token = request.run, startedAt = now, policy = request.policy }, nextBatch()
  if #jobs > 0 then saveRun(request.run, run, request.leaseMs) end
  if request.rate then redis.call('ZREMRANGEBYSCORE', base .. 'starts', '-inf', now) end
  startAll(jobs)
  if request.wakeUp then
    keepReceipt(request.wakeUp, 'true')
    announce()
  end
end

local described = {}
for _, job in ipairs(jobs) do
  if not job.ending then described[#described + 1] = describeBriefly(job, true) end
end
return cjson.encode({ startedAt = run.startedAt, jobs = described })
