-- Counts a queue's jobs. "waiting" is those that are ready, or behind another job of their group.
-- "running" includes those that are suspended.

-- The earliest that a ready job came due, among the first of each priority and the first with a tenant.
local function waitingSince(from)
  local id, score = unpack(redis.call('ZRANGEBYSCORE', base .. 'ready', from, '+inf', 'WITHSCORES', 'LIMIT', 0, 1))
  local job = loadJob(id)
  if not job or job.state ~= 'ready' then return nil end
  return math.min(job.dueAt, waitingSince((math.floor(score / PLACES) + 1) * PLACES) or math.huge)
end

local function heldTenants()
  local tenants, entries = {}, redis.call('HGETALL', base .. 'held')
  for position = 1, #entries, 2 do
    local untilAt = tonumber(redis.call('ZSCORE', base .. 'blocked', entries[position])) or 0
    if untilAt > now then
      table.insert(tenants, { name = entries[position + 1], ['until'] = untilAt < math.huge and untilAt or nil })
    end
  end
  return tenants
end

local inInbox, inboxSince
for _, route in ipairs(redis.call('SMEMBERS', base .. 'inboxes')) do
  local first = inboxEntry(route, 0)
  if first then
    inInbox = (inInbox or 0) + redis.call('LLEN', inboxKey(route))
    inboxSince = math.min(inboxSince or math.huge, first.receivedAt)
  end
end

catchUp()
local firstDead = redis.call('ZRANGE', base .. 'dead', 0, 0)[1]
local running = jobsHeldBy('runs')
local delayed, dead = redis.call('ZCARD', base .. 'delayed'), redis.call('ZCARD', base .. 'dead')
local paused, heldUntil = restraints()
return cjson.encode({
  waiting = math.max(redis.call('HLEN', base .. 'jobs') - delayed - running - dead, 0),
  delayed = delayed, running = running, suspended = jobsHeldBy('suspended'), dead = dead,
  inInbox = inInbox, inboxSince = inboxSince,
  paused = paused, heldUntil = heldUntil, heldTenants = heldTenants(),
  waitingSince = waitingSince('-inf'), deadSince = firstDead and tonumber(string.sub(firstDead, 1, 13)),
})
