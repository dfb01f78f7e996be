-- How one job moves. A queue has these keys:
--
--   meta          a hash of lastId, which numbers jobs and places in line, paused, heldUntil and lastTenant,
--                 and of the limits and the bytes of the history.
--   jobs          a hash of jobs by ID. A job that is done leaves it.
--   payloads      a hash of each job's first payload, and p:<id> a list of those collected after it.
--   c:<id>        a list of the parts of a job's checkpoint.
--   ready         IDs in line, as _index.lua describes.
--   delayed       IDs, scored by when they are due.
--   behind        the IDs of the blocked jobs, scored likewise. Only find_stuck reads it, and mends it from behind-cursor on.
--   waits         the delayed jobs that wait for a destination: its digest, a rank and the ID, in the order of that text.
--   dead          when each died and its ID, as digits, in the order of that text.
--   dead:<digest> the same for one group.
--   lane:<digest> the IDs of a group, scored by place. Only the first can be other than blocked.
--   replaceable   a hash, by group, of the dead job that a new job would replace.
--   runs          the executions that hold jobs, scored by when their leases lapse.
--   r:<run>       a run, and rj:<run> the set of its jobs.
--   suspended     the runs that are suspended in a Wait, in the order of their IDs.
--   starts        the starts that count against a rate limit, scored by when they cease to.
--   e:<digest>    the job that stands for an event ID; it expires with the ID. For a group, the
--                 newest job that it has accepted and that job's version.
--   events        a hash, by event ID, of the jobs that are still there or in the history, and pe:<id> a
--                 list of the event IDs that a job stands for besides its own.
--   losses        a hash, by kind, of what was found to be missing from the other keys.
--   requests      JSON text with the counts of the webhook requests that became no job.
--   receipt:<id>  a reply, kept for a while for an operation that is sent again.

-- This order is the stored format: add at the end only.
local JOB_FIELDS = {
  'state', 'rule', 'place', 'priority', 'attempts', 'arrivals', 'bytes', 'enqueuedAt', 'dueAt',
  'labels', 'isOpen', 'lane', 'inLane', 'blocksLane', 'run', 'solo', 'finished', 'reason',
  'message', 'executions', 'diedAt', 'event', 'checkpointParts', 'progress',
  'startedAt', 'duplicates', 'ending', 'log', 'merged', 'tenant', 'result', 'storeFaults', 'waitsAs',
  'postponements', 'postponedSince',
}

local function loadJob(id)
  local job = id and unpackRecord(JOB_FIELDS, redis.call('HGET', base .. 'jobs', id))
  if job then job.id = tonumber(id) end
  return job or nil
end

-- Losses within an hour of the first count as one incident.
local function noteLoss(kind)
  local loss = cjson.decode(redis.call('HGET', base .. 'losses', kind) or '{"at":0}')
  if loss.at + 3600000 < now then loss = { kind = kind, count = 0, at = now } end
  loss.count = loss.count + 1
  redis.call('HSET', base .. 'losses', kind, cjson.encode(loss))
  redis.call('EXPIRE', base .. 'losses', 7 * 86400)
end

local function saveJob(job)
  redis.call('HSET', base .. 'jobs', job.id, packRecord(JOB_FIELDS, job))
end

-- Keeps the payload of a job whose record is lost, as a dead job that can be redriven.
local function salvage(id)
  noteLoss('jobs')
  local bytes = redis.call('HSTRLEN', base .. 'payloads', id)
  if bytes == 0 then return end
  saveJob({
    id = id, state = 'dead', reason = 'lost', labels = '{"key":"unknown"}', place = id, bytes = bytes,
    rule = redis.call('EXISTS', base .. 'p:' .. id) == 1 and 'collect' or 'append',
    priority = 0, attempts = 0, arrivals = 1, enqueuedAt = now, dueAt = now, diedAt = now,
    checkpointParts = redis.call('LLEN', base .. 'c:' .. id),
  })
  redis.call('ZADD', base .. 'dead', 0, timedEntry(now, id))
end

-- Loads the job that an entry of a sorted set stands for. If it has none in that state, removes the entry.
local function loadListed(key, entry, id, belongs)
  local job = loadJob(id)
  if job and belongs(job) then return job end
  redis.call('ZREM', key, entry)
  if not job then salvage(tonumber(id)) end
end

local function laneKey(lane)
  return base .. 'lane:' .. lane
end

-- The first job of a group for position 0, and the last for -1.
local function laneJob(lane, position)
  local id, job
  repeat
    id = redis.call('ZRANGE', laneKey(lane), position, position)[1]
    job = id and loadListed(laneKey(lane), id, id, function(each) return each.inLane end)
  until job or not id
  return job
end

local function laneTail(lane)
  return laneJob(lane, -1)
end

local function waitingState(dueAt)
  return dueAt <= now and 'ready' or 'delayed'
end

local function unindex(job)
  if job.waitsAs then redis.call('ZREM', base .. 'waits', job.waitsAs) end
  job.waitsAs = nil
  if job.state == 'running' then
    redis.call('SREM', base .. 'rj:' .. job.run, job.id)
    job.run = nil
  elseif job.state == 'dead' then
    redis.call('ZREM', base .. 'dead', timedEntry(job.diedAt, job.id))
    if job.lane then redis.call('ZREM', base .. 'dead:' .. job.lane, timedEntry(job.diedAt, job.id)) end
    if job.rule == 'replace' then redis.call('HDEL', base .. 'replaceable', job.lane) end
    job.diedAt = nil
  elseif job.state == 'blocked' then
    redis.call('ZREM', base .. 'behind', job.id)
  elseif job.state then
    redis.call('ZREM', base .. job.state, job.id)
    if job.tenant and job.state == 'ready' then redis.call('ZREM', base .. 't:' .. job.tenant, job.id) end
  end
end

-- Saves a job in a new state, and moves it to that state's index.
local function move(job, state, run)
  unindex(job)
  job.state, job.run = state, run
  if state == 'ready' then
    redis.call('ZADD', base .. 'ready', scoreInReady(job), job.id)
    if job.tenant then indexForTenant(job) end
  elseif state == 'delayed' then
    redis.call('ZADD', base .. 'delayed', job.dueAt, job.id)
  elseif state == 'blocked' then
    redis.call('ZADD', base .. 'behind', job.dueAt, job.id)
  elseif state == 'running' then
    redis.call('SADD', base .. 'rj:' .. run, job.id)
  elseif state == 'dead' then
    job.diedAt = now
    redis.call('ZADD', base .. 'dead', 0, timedEntry(now, job.id))
    if job.lane then redis.call('ZADD', base .. 'dead:' .. job.lane, 0, timedEntry(now, job.id)) end
    if job.rule == 'replace' then redis.call('HSET', base .. 'replaceable', job.lane, job.id) end
  end
  saveJob(job)
end

-- Lets the first job of a group go, if it was waiting for its turn.
local function advance(lane)
  local head = laneJob(lane, 0)
  if head and head.state == 'blocked' then move(head, waitingState(head.dueAt)) end
end

local function leaveLane(job)
  if not job.inLane then return end
  job.inLane = nil
  redis.call('ZREM', laneKey(job.lane), job.id)
  advance(job.lane)
end

local function dropCheckpoint(job)
  if job.checkpointParts then redis.call('DEL', base .. 'c:' .. job.id) end
  job.checkpointParts, job.progress = nil, nil
end

-- Takes a job out of the queue. `how` is done, cancelled, deleted, replaced or erased.
local function drop(job, how, successor)
  unindex(job)
  dropCheckpoint(job)
  archive({ job }, job.ending == 'erased' and 'erased' or how, successor)
  dropPayloads(job)
  redis.call('HDEL', base .. 'jobs', job.id)
  leaveLane(job)
  if how == 'done' then tally('done', 1) end
end

-- Drops a group's dead job that a newer one replaces, and returns whether there was one.
local function dropReplaceable(lane, successor)
  local dead = loadJob(redis.call('HGET', base .. 'replaceable', lane))
  if dead then drop(dead, 'replaced', successor) end
  return dead ~= nil
end

local function kill(job, keepsPlace)
  if job.rule == 'replace' then dropReplaceable(job.lane, job.id) end
  if not (job.blocksLane or keepsPlace) then leaveLane(job) end
  move(job, 'dead')
  tally('dead', 1)
end

-- Ends an attempt that did not finish its job. The settlement's outcome is failed, dead or later.
local function retire(job, policy, settlement)
  job.log = append(job.log, cjson.encode({
    startedAt = job.startedAt, endedAt = now, holder = job.executions[#job.executions],
    reason = settlement.reason, message = settlement.message,
  }), 25)
  job.startedAt = nil
  if job.finished then return drop(job, job.ending or 'done') end
  local tail = job.rule == 'replace' and laneTail(job.lane)
  if tail and tail.rule == 'replace' and tail.id ~= job.id then return drop(job, 'replaced', tail.id) end

  local crashed = settlement.reason == 'crashed'
  local attemptsLeft = policy.maxAttempts - job.attempts
  -- Putting a job off says nothing new about the attempt before.
  if settlement.reason then job.reason, job.message = settlement.reason, settlement.message end
  if settlement.outcome == 'later' then
    job.attempts, job.dueAt = job.attempts - 1, after(settlement.delayMs)
    if settlement.isStoreFault then job.storeFaults = (job.storeFaults or 0) + 1 end
    if settlement.isCounted then job.postponements, job.postponedSince = (job.postponements or 0) + 1, job.postponedSince or now end
  elseif settlement.outcome == 'dead' or attemptsLeft <= 0 or (crashed and not policy.retryCrashed) then
    return kill(job, settlement.keepsPlace)
  else
    local backoff = math.min(policy.backoffMs * 2 ^ (job.attempts - 1), policy.maxBackoffMs, settlement.maxBackoffMs or math.huge)
    -- Between half and all of the backoff. The golden ratio spreads the jobs of one batch evenly.
    job.dueAt = after(math.floor(backoff * (1 + (request.jitter + job.id * 0.618) % 1) / 2))
    -- So that no job dies of a neighbour's fault.
    job.solo = crashed or attemptsLeft == 1
    tally('retried', 1)
  end
  move(job, waitingState(job.dueAt))
  if not (settlement.waitsFor and job.state == 'delayed') then return end
  job.waitsAs = settlement.waitsFor .. timedEntry(settlement.hasFailedThere and now or 0, job.id)
  redis.call('ZADD', base .. 'waits', 0, job.waitsAs)
  saveJob(job)
end

local suspendedRuns = {}

local function isSuspended(run)
  if suspendedRuns[run] == nil then suspendedRuns[run] = redis.call('ZSCORE', base .. 'suspended', run) ~= false end
  return suspendedRuns[run]
end

-- What an execution needs of a job.
local function describeBriefly(job, withPayloads)
  return {
    id = job.id, state = job.state, rule = job.rule, labels = job.labels,
    priority = job.priority, attempts = job.attempts, enqueuedAt = job.enqueuedAt,
    dueAt = job.dueAt or job.enqueuedAt, diedAt = job.diedAt, reason = job.reason, message = job.message,
    executions = job.executions or {}, checkpointParts = job.checkpointParts, progress = job.progress,
    payloads = withPayloads and (job.payloads or (job.finishedAt and keptPayloadsOf or payloadsOf)(job)),
    postponements = job.postponements, postponedSince = job.postponedSince,
    storeFaults = job.storeFaults, suspended = job.run and isSuspended(job.run) or nil,
  }
end

-- A job, finished or not, as it is sent to an operator.
local function describeJob(job, withPayloads)
  local described = describeBriefly(job, withPayloads)
  described.timeline = {
    group = job.lane, startedAt = job.startedAt, log = job.log, duplicates = job.duplicates or 0,
    merged = job.merged, ending = job.ending, successor = job.successor, finishedAt = job.finishedAt,
    holdsGroup = job.inLane, lacksPayload = job.lacksPayload, result = withPayloads and job.finishedAt and job.result or nil,
  }
  return described
end
