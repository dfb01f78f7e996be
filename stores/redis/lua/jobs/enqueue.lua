-- Stores new jobs. The one at position n, from 1, gets the ID base + n. Returns that base, and by
-- position the outcomes of all that were not simply added. One with a "fault" has no group, and is dead.
-- With moreEvents there is one job, which is stored only if none of its event IDs is known.
-- With fromInbox those requests are deleted in the same step. If any is gone, nothing changes.

if request.evenWhenFull or request.fromInbox then evenWhenFull() end

local rule, debounce = request.rule, request.debounce

local function dueFrom(from, newJob)
  return math.max(from + newJob.delayMs, newJob.runAt or 0)
end

local function recordFor(id, newJob)
  return {
    id = id, place = id, rule = 'append', priority = newJob.priority, attempts = 0, arrivals = 1,
    bytes = newJob.bytes, enqueuedAt = now, dueAt = dueFrom(now, newJob),
    labels = newJob.labels, isOpen = true, event = newJob.event, tenant = newJob.tenant,
  }
end

-- Sets when a job is due, now that another new job has arrived for it.
local function schedule(job, newJob)
  local from = now
  if debounce and job.arrivals < debounce.maxCount then
    from = math.min(after(debounce.quietMs), job.enqueuedAt + debounce.maxWaitMs)
  elseif debounce and rule == 'collect' then
    job.isOpen = nil
  end
  job.dueAt = dueFrom(from, newJob)
end

local function requeue(job)
  move(job, job.state == 'blocked' and 'blocked' or waitingState(job.dueAt))
end

-- Lets a digest find a job of a group, for as long as that is kept.
local function indexUnder(digest, id)
  redis.call('HSET', base .. 'events', digest, id)
  redis.call('RPUSH', base .. 'pe:' .. id, digest)
end

local function collect(job, newJob)
  redis.call('RPUSH', base .. 'p:' .. job.id, newJob.payload)
  job.arrivals, job.bytes = job.arrivals + 1, job.bytes + newJob.bytes
  job.merged = append(job.merged, newJob.labels, 100)
  job.priority = math.max(job.priority, newJob.priority)
  schedule(job, newJob)
  requeue(job)
  return { outcome = 'collected', jobId = job.id }
end

-- Whether a new job's Run At would change when a waiting job starts.
local function reschedules(newJob, job)
  return newJob.runAt and job.isOpen and math.max(newJob.runAt, now) ~= math.max(job.dueAt, now)
end

-- Applies a group's rule. Returns the outcome, or nil if the new job was simply added.
local function joinLane(id, newJob, isNewer)
  local lane = newJob.group
  local tail = laneTail(lane)
  if tail and newJob.replays and tail.id > newJob.replays then return { outcome = 'stale', jobId = tail.id } end
  local replaces = tail and tail.rule == rule and (
    (rule == 'replace' and tail.state ~= 'running')
    -- Dropping it would run an outdated item, or at an outdated time.
    or ((rule == 'untilFinished' or rule == 'untilStarted') and tail.isOpen and (isNewer or reschedules(newJob, tail)))
  )
  local isPending = tail and tail.rule ~= 'replay' and not replaces
    and ((rule == 'untilFinished' and tail.state ~= 'dead') or (rule == 'untilStarted' and tail.isOpen))
  if isPending then
    tail.duplicates = (tail.duplicates or 0) + 1
    if newJob.event then tail.merged = append(tail.merged, newJob.labels, 100) end
    saveJob(tail)
    return { outcome = 'pending', jobId = tail.id }
  end

  if rule == 'collect' and tail and tail.rule == 'collect' and tail.isOpen then
    if tail.bytes + newJob.bytes <= request.maxJobBytes then return collect(tail, newJob) end
    tail.isOpen, tail.dueAt = nil, now
    requeue(tail)
  end

  local job = recordFor(id, newJob)
  redis.call('HSET', base .. 'payloads', id, newJob.payload)
  job.rule, job.lane, job.inLane, job.blocksLane = rule, lane, true, request.blocksGroup
  if replaces then
    -- It inherits the place, or a busy group would never reach the front of the queue.
    job.place = tail.place
    if tail.isOpen then job.enqueuedAt, job.arrivals = tail.enqueuedAt, tail.arrivals + 1 end
    job.merged = append({ unpack(tail.merged or {}) }, tail.labels, 100)
    drop(tail, 'replaced', id)
  end
  -- After the tail, which may be that dead job.
  local replacedDead = rule == 'replace' and dropReplaceable(lane, id)
  schedule(job, newJob)
  redis.call('ZADD', laneKey(lane), job.place, id)
  if newJob.alias then indexUnder(newJob.alias, id) end
  move(job, redis.call('ZCARD', laneKey(lane)) > 1 and 'blocked' or waitingState(job.dueAt))
  return (replaces or replacedDead) and { outcome = 'replaced', jobId = id } or nil
end

local eventPrefix, keepFor = base .. 'e:', request.keepMs and digits(request.keepMs)

-- The time is counted from the job's Run At, if that is later.
local function remember(digest, value, newJob, ...)
  if not keepFor then return redis.call('SET', eventPrefix .. digest, value, ...) end
  local isAhead = newJob.runAt and newJob.runAt > now and not request.isTest
  return redis.call('SET', eventPrefix .. digest, value, 'PX', isAhead and digits(request.keepMs + newJob.runAt - now) or keepFor, ...)
end

local function rememberEvent(newJob, id, ...)
  return remember(newJob.event, newJob.tenant and digits(id) .. ' ' .. newJob.tenant or digits(id), newJob, ...)
end

-- A version is a number and a time, each as digits of a fixed width or empty. Nil if they cannot be compared.
local function isOlder(version, other)
  local number, time = string.match(version, '(%d*):(%d*)')
  local otherNumber, otherTime = string.match(other, '(%d*):(%d*)')
  if time ~= '' and otherTime ~= '' then return time < otherTime end
  if number ~= '' and otherNumber ~= '' then return number < otherNumber end
end

-- The newest version that a new job's group has accepted, and the job that had it.
local function newestOf(newJob)
  local id, version = string.match(redis.call('GET', eventPrefix .. newJob.versionDigest) or '0 :', '(%d+) (.*)')
  return version, tonumber(id)
end

local function acceptVersion(newJob, id)
  remember(newJob.versionDigest, digits(id) .. ' ' .. newJob.version, newJob)
end

-- Like joinLane, but a job that is older than one which its group has accepted is stale.
local function joinIfNewer(id, newJob)
  local newest, newestId = newestOf(newJob)
  if isOlder(newJob.version, newest) then return { outcome = 'stale', jobId = newestId } end
  local placed = joinLane(id, newJob, isOlder(newest, newJob.version) ~= false)
  if not placed or placed.outcome ~= 'pending' then acceptVersion(newJob, placed and placed.jobId or id) end
  return placed
end

-- Gives a job that has not started the time and the item of a new job with the same event ID, if that has
-- another time and, if any version, a newer one. Returns whether it did.
local function moveTo(newJob, id)
  if not newJob.runAt or (newJob.version and isOlder(newestOf(newJob), newJob.version) == false) then return false end
  local job = loadJob(id)
  local isSame = job and job.rule ~= 'collect' and job.lane == newJob.group and job.tenant == newJob.tenant
  if not isSame or job.state == 'dead' or not reschedules(newJob, job) then return false end
  job.dueAt, job.labels, job.bytes, job.priority = dueFrom(now, newJob), newJob.labels, newJob.bytes, newJob.priority
  redis.call('HSET', base .. 'payloads', id, newJob.payload)
  requeue(job)
  rememberEvent(newJob, id)
  if newJob.version then acceptVersion(newJob, id) end
  return true
end

-- Jobs without a group meet no others, so each key takes them all in one call.
local additions = { jobs = {}, payloads = {}, events = {}, ready = {}, delayed = {} }

local function add(name, first, second)
  local arguments = additions[name]
  local count = #arguments
  arguments[count + 1], arguments[count + 2] = first, second
end

-- A new job that joined another job, or was dropped for it, is found under that job.
local function indexInLane(newJob, ownId, placed)
  local event, jobId = newJob.event, placed and placed.jobId or ownId
  if jobId == ownId then return redis.call('HSET', base .. 'events', event, jobId) end
  rememberEvent(newJob, jobId)
  -- The newer job may be gone, and then nothing would delete its index.
  if placed.outcome ~= 'stale' then indexUnder(event, jobId) end
end

local function place(id, newJob)
  newJob.event = digestOfEvent(newJob)
  local event, idText = newJob.event, digits(id)
  if event and not rememberEvent(newJob, id, 'NX') then return { outcome = 'seen', jobId = (recall(event)) } end
  if event and event == newJob.ownEvent then remember(newJob.sharedEvent, 0, newJob) end
  if newJob.group then
    local former = newJob.formerGroup and laneTail(newJob.formerGroup)
    if former and string.find(former.labels, newJob.tenantLabel, 1, true) then newJob.group = newJob.formerGroup end
    local placed = (newJob.version and joinIfNewer or joinLane)(id, newJob)
    if event then indexInLane(newJob, id, placed) end
    return placed
  end
  local job = recordFor(id, newJob)
  add('payloads', idText, newJob.payload)
  if event then add('events', event, idText) end
  if newJob.alias then indexUnder(newJob.alias, id) end
  if newJob.fault then
    job.reason, job.message = 'invalid_event', newJob.fault
    return kill(job)
  end
  job.state = waitingState(job.dueAt)
  add('jobs', idText, packRecord(JOB_FIELDS, job))
  add(job.state, digits(job.state == 'ready' and scoreInReady(job) or job.dueAt), idText)
  if job.tenant and job.state == 'ready' then indexForTenant(job) end
end

local function countDuplicates(id, count)
  local job, key, fields = loadJob(id), 'jobs', JOB_FIELDS
  if not job then job, key, fields = loadFinished(id), 'history', HISTORY_FIELDS end
  if not job then return end
  job.duplicates = (job.duplicates or 0) + count
  redis.call('HSET', base .. key, id, packRecord(fields, job))
end

-- The outcome for a job with several event IDs, if any of them is known.
local function seenAmong(events)
  local known, jobId = {}
  for position, asked in ipairs(events) do
    local id = recall(digestOfEvent(asked))
    if id then
      known[#known + 1], jobId = position - 1, jobId or id
      countDuplicates(id, 1)
    end
  end
  tally('duplicate', #known)
  return jobId and { outcome = 'seen', jobId = jobId, known = known }
end

return once(function()
  if request.fromInbox and not takeFromInbox(request.fromInbox) then return { isGone = true } end
  if request.moreEvents then
    local events = { request.jobs[1] }
    for position, asked in ipairs(request.moreEvents) do events[position + 1] = asked end
    local seen = seenAmong(events)
    if seen then return { base = 0, others = { ['1'] = seen } } end
  end
  local baseId, outcomes = reserveIds(#request.jobs), {}
  for position, newJob in ipairs(request.jobs) do outcomes[position] = place(baseId + position, newJob) or false end
  for _, asked in ipairs(request.moreEvents or {}) do
    asked.event, asked.runAt = digestOfEvent(asked), request.jobs[1].runAt
    rememberEvent(asked, outcomes[1] and outcomes[1].jobId or baseId + 1)
  end
  for name, arguments in pairs(additions) do
    local command = (name == 'ready' or name == 'delayed') and 'ZADD' or 'HSET'
    callWithAll(command, base .. name, arguments)
  end

  -- Only now, because these can be about jobs of this very request.
  local others, duplicates, skipped = {}, {}, 0
  for position, placed in ipairs(outcomes) do
    if placed then
      if placed.outcome == 'seen' and moveTo(request.jobs[position], placed.jobId) then placed.outcome = 'moved' end
      local isDuplicate = placed.outcome == 'seen' or placed.outcome == 'stale'
      if isDuplicate then duplicates[placed.jobId] = (duplicates[placed.jobId] or 0) + 1 end
      if isDuplicate or placed.outcome == 'pending' then skipped = skipped + 1 end
      others[tostring(position)] = placed
    end
  end
  for id, count in pairs(duplicates) do countDuplicates(id, count) end
  tally('accepted', #request.jobs - skipped)
  tally('duplicate', skipped)
  if skipped < #request.jobs then announce() end
  return { base = baseId, others = others }
end)
