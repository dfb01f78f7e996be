-- Looks at the `most` blocked jobs that have been due longest, and at the `most` delayed jobs that are due next.
-- Gives the first group whose first job is dead, delayed or suspended, and the failing job with the most attempts.

-- Format 5 had no index of blocked jobs. While some are missing from it, each call adds those of one page of jobs.
local function completeIndex()
  local missing = redis.call('HLEN', base .. 'jobs')
  for _, name in ipairs({ 'behind', 'ready', 'delayed', 'dead' }) do missing = missing - redis.call('ZCARD', base .. name) end
  if missing <= 0 or missing <= jobsHeldBy('runs') then return end
  local from = redis.call('GET', base .. 'behind-cursor') or '0'
  local cursor, entries = unpack(redis.call('HSCAN', base .. 'jobs', from, 'COUNT', 2000))
  for position = 1, #entries, 2 do
    local job = unpackRecord(JOB_FIELDS, entries[position + 1])
    if job.state == 'blocked' then redis.call('ZADD', base .. 'behind', job.dueAt, entries[position]) end
  end
  redis.call('SET', base .. 'behind-cursor', cursor, 'EX', 86400)
end

local function isStopped(job)
  return job.state == 'dead' or job.state == 'delayed' or (job.run and isSuspended(job.run))
end

local function hasFailed(job)
  return job.attempts > 0 and job.log and cjson.decode(job.log[#job.log]).reason ~= nil
end

evenWhenFull()
completeIndex()

local found, seen = {}, {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', base .. 'behind', '-inf', now, 'LIMIT', 0, request.most)) do
  local job = loadListed(base .. 'behind', id, id, function(each) return each.state == 'blocked' end)
  if job and not seen[job.lane] then
    seen[job.lane], found.blockedSince = true, found.blockedSince or job.dueAt
    local head = laneJob(job.lane, 0)
    if head and isStopped(head) then
      found.groups = found.groups or {
        count = 0, since = job.dueAt, job = describeJob(head, false), behind = redis.call('ZCARD', laneKey(job.lane)) - 1,
      }
      found.groups.count = found.groups.count + 1
    end
  end
end

local count, worst = 0, nil
for _, id in ipairs(redis.call('ZRANGE', base .. 'delayed', 0, request.most - 1)) do
  local job = loadWaiting('delayed', id)
  if job and hasFailed(job) then
    count = count + 1
    if not worst or job.attempts > worst.attempts or (job.attempts == worst.attempts and job.id < worst.id) then worst = job end
  end
end
found.failing = worst and { count = count, job = describeJob(worst, false) }
return cjson.encode(found)
