-- Stores new jobs. The one at position n, from 1, gets the ID base + n. Returns that base, and by
-- position the outcomes of all that were not simply added. One with a "fault" has no group, and is dead.

if request.evenWhenFull then evenWhenFull() end

local rule, debounce = request.rule, request.debounce

local function newJob(id, newcomer)
  return {
    id = id, place = id, rule = 'append', priority = newcomer.priority, attempts = 0, arrivals = 1,
    bytes = newcomer.bytes, enqueuedAt = now, dueAt = after(newcomer.delayMs),
    labels = newcomer.labels, isOpen = true, event = newcomer.event,
  }
end

-- Sets when a job is due, now that another new job has arrived for it.
local function schedule(job, newcomer)
  local from = now
  if debounce and job.arrivals < debounce.maxCount then
    from = math.min(after(debounce.quietMs), job.enqueuedAt + debounce.maxWaitMs)
  elseif debounce and rule == 'collect' then
    job.isOpen = nil
  end
  job.dueAt = from + newcomer.delayMs
end

local function requeue(job)
  move(job, job.state == 'blocked' and 'blocked' or waitingState(job.dueAt))
end

local function collect(job, newcomer)
  redis.call('RPUSH', base .. 'p:' .. job.id, newcomer.payload)
  job.arrivals, job.bytes = job.arrivals + 1, job.bytes + newcomer.bytes
  job.merged = append(job.merged, newcomer.labels, 100)
  job.priority = math.max(job.priority, newcomer.priority)
  schedule(job, newcomer)
  requeue(job)
  return { outcome = 'collected', jobId = job.id }
end

-- Applies a group's rule. Returns the outcome, or nil if the new job was simply added.
local function joinLane(id, newcomer)
  local lane = newcomer.lane
  local tail = laneTail(lane)
  local isPending = tail and tail.rule ~= 'replay'
    and ((rule == 'untilFinished' and tail.state ~= 'dead') or (rule == 'untilStarted' and tail.isOpen))
  if isPending then
    tail.duplicates = (tail.duplicates or 0) + 1
    if newcomer.event then tail.merged = append(tail.merged, newcomer.labels, 100) end
    saveJob(tail)
    return { outcome = 'pending', jobId = tail.id }
  end

  if rule == 'collect' and tail and tail.rule == 'collect' and tail.isOpen then
    if tail.bytes + newcomer.bytes <= request.maxJobBytes then return collect(tail, newcomer) end
    tail.isOpen, tail.dueAt = nil, now
    requeue(tail)
  end

  local job = newJob(id, newcomer)
  redis.call('HSET', base .. 'payloads', id, newcomer.payload)
  job.rule, job.lane, job.inLane, job.blocksLane = rule, lane, true, request.blocksLane
  local replaced = rule == 'replace' and dropReplaceable(lane, id)
  if rule == 'replace' and tail and tail.rule == 'replace' and tail.state ~= 'running' then
    -- It inherits the place, or a busy group would never reach the front of the queue.
    job.place, replaced = tail.place, true
    if tail.isOpen then job.enqueuedAt, job.arrivals = tail.enqueuedAt, tail.arrivals + 1 end
    job.merged = append({ unpack(tail.merged or {}) }, tail.labels, 100)
    drop(tail, 'replaced', id)
  end
  schedule(job, newcomer)
  redis.call('ZADD', laneKey(lane), job.place, id)
  move(job, redis.call('ZCARD', laneKey(lane)) > 1 and 'blocked' or waitingState(job.dueAt))
  return replaced and { outcome = 'replaced', jobId = id } or nil
end

local eventPrefix, keepFor = base .. 'e:', request.keepMs and digits(request.keepMs)

local function remember(event, id, ...)
  if keepFor then return redis.call('SET', eventPrefix .. event, id, 'PX', keepFor, ...) end
  return redis.call('SET', eventPrefix .. event, id, ...)
end

-- Jobs without a group meet no others, so each key takes them all in one call.
local additions = { jobs = {}, payloads = {}, events = {}, ready = {}, delayed = {} }

local function add(name, first, second)
  local arguments = additions[name]
  local count = #arguments
  arguments[count + 1], arguments[count + 2] = first, second
end

-- A new job that joined another job, or was dropped for it, is found under that job.
local function indexInLane(event, ownId, jobId)
  redis.call('HSET', base .. 'events', event, jobId)
  if jobId == ownId then return end
  remember(event, jobId)
  redis.call('RPUSH', base .. 'pe:' .. jobId, event)
end

local function place(id, newcomer)
  local event, idText = newcomer.event, digits(id)
  if event and not remember(event, idText, 'NX') then
    return { outcome = 'seen', jobId = tonumber(redis.call('GET', eventPrefix .. event)) }
  end
  if newcomer.lane then
    local placed = joinLane(id, newcomer)
    if event then indexInLane(event, id, placed and placed.jobId or id) end
    return placed
  end
  local job = newJob(id, newcomer)
  add('payloads', idText, newcomer.payload)
  if event then add('events', event, idText) end
  if newcomer.fault then
    job.reason, job.message = 'invalid_event', newcomer.fault
    return kill(job)
  end
  job.state = waitingState(job.dueAt)
  add('jobs', idText, packRecord(JOB_FIELDS, job))
  add(job.state, digits(job.state == 'ready' and readyScore(job.priority, id) or job.dueAt), idText)
end

local function countDuplicates(id, count)
  local job, key, fields = loadJob(id), 'jobs', JOB_FIELDS
  if not job then job, key, fields = loadFinished(id), 'history', HISTORY_FIELDS end
  if not job then return end
  job.duplicates = (job.duplicates or 0) + count
  redis.call('HSET', base .. key, id, packRecord(fields, job))
end

return once(function()
  local baseId, others, seen, skipped = reserveIds(#request.newcomers), {}, {}, 0
  for position, newcomer in ipairs(request.newcomers) do
    local placed = place(baseId + position, newcomer)
    if placed then
      others[tostring(position)] = placed
      if placed.outcome == 'seen' then seen[placed.jobId] = (seen[placed.jobId] or 0) + 1 end
      if placed.outcome == 'seen' or placed.outcome == 'pending' then skipped = skipped + 1 end
    end
  end
  for name, arguments in pairs(additions) do
    local command = (name == 'ready' or name == 'delayed') and 'ZADD' or 'HSET'
    callWithAll(command, base .. name, arguments)
  end
  for id, count in pairs(seen) do countDuplicates(id, count) end
  tally('accepted', #request.newcomers - skipped)
  tally('duplicate', skipped)
  if skipped < #request.newcomers then announce() end
  return { base = baseId, others = others }
end)
