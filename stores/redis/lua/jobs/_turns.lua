-- Whose jobs start next. Tenants take turns, and the jobs that have no tenant share one turn.
--
--   tenant-runs      the runs that hold jobs of tenants and are not suspended.
--   starts:<digest>  the starts that count against a tenant's rate limit, scored by when they cease to.

local NO_TENANT = ''

local function runningByTenant()
  local counts = {}
  for _, run in ipairs(redis.call('SMEMBERS', base .. 'tenant-runs')) do
    local jobs = jobsOfRun(run)
    if #jobs == 0 then redis.call('SREM', base .. 'tenant-runs', run) end
    for _, job in ipairs(jobs) do
      if job.tenant then counts[job.tenant] = (counts[job.tenant] or 0) + 1 end
    end
  end
  return counts
end

local function firstReady(tenant, count)
  if tenant ~= NO_TENANT then return redis.call('ZRANGE', base .. 't:' .. tenant, '0', count == 1 and '0' or count - 1) end
  return redis.call('ZRANGEBYSCORE', base .. 'ready', FIRST_WITHOUT_TENANT, '+inf', 'LIMIT', 0, count)
end

-- How many jobs a tenant's limits let it start. One at its rate limit leaves the turns until it is not.
local function allowanceOf(tenant, running)
  local allowance = running and request.tenantConcurrency - (running[tenant] or 0) or math.huge
  if not request.tenantRate then return allowance end
  local key = base .. 'starts:' .. tenant
  local left = request.tenantRate.starts - redis.call('ZCOUNT', key, now + 1, '+inf')
  if left <= 0 then
    local first = redis.call('ZRANGEBYSCORE', key, now + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
    -- For a minute at most, so that a limit which was raised takes effect.
    blockTenant(tenant, math.min(tonumber(first[2]), after(60000)))
  end
  return math.min(allowance, left)
end

-- The next tenants that can start a job, up to `wanted` of them, with their first jobs and their allowances.
local function nextTurns(wanted)
  local tenants, firsts, allowances = {}, {}, {}
  local running = request.tenantConcurrency and runningByTenant()

  local function offer(tenant)
    local first = firstReady(tenant, 1)[1]
    -- So that no later look has to pass over it again.
    if not first then return tenant ~= NO_TENANT and redis.call('ZREM', base .. 'turns', tenant) end
    local allowance, position = tenant == NO_TENANT and wanted or allowanceOf(tenant, running), #tenants + 1
    if allowance > 0 then tenants[position], firsts[position], allowances[position] = tenant, first, allowance end
  end
  local function offerBetween(from, upTo)
    while #tenants < wanted do
      local page = redis.call('ZRANGEBYLEX', base .. 'turns', '(' .. from, upTo, 'LIMIT', 0, wanted - #tenants)
      if #page == 0 then return end
      for _, tenant in ipairs(page) do offer(tenant) end
      from = page[#page]
    end
  end

  local previous = redis.call('HGET', base .. 'meta', 'lastTenant') or NO_TENANT
  offerBetween(previous, '+')
  if #tenants < wanted then offer(NO_TENANT) end
  if previous ~= NO_TENANT then offerBetween(NO_TENANT, '[' .. previous) end
  return tenants, firsts, allowances
end

-- The IDs that may start next, and their tenants: the first of each tenant, then the second of each, and so on.
local function nextInLine(wanted)
  if wanted == 0 then return {}, {} end
  local tenants, ids, allowances = nextTurns(wanted)
  if #tenants == 0 or #tenants == wanted then return ids, tenants end

  local share, lines, owners = math.ceil(wanted / #tenants), {}, {}
  for position, tenant in ipairs(tenants) do
    lines[position], owners[position] = firstReady(tenant, math.min(allowances[position], share)), tenant
  end
  for round = 2, share do
    for position, line in ipairs(lines) do
      if line[round] and #ids < wanted then ids[#ids + 1], owners[#owners + 1] = line[round], tenants[position] end
    end
  end
  return ids, owners
end
