-- Returns the next jobs of one list whose labels, or merged ones, contain a text, and where to go on unless the list has
-- ended. It stops at the limit, at payloads as large as one job may be, or after looking at 1,000.
-- With "spellings" it is a search: the labels or the item must also contain one of those. That writes nothing,
-- and stops after looking at 250 jobs or 512 KiB, since Redis serves nobody else meanwhile.
-- "from" and "until" bound the dead and the finished jobs, by when they became so.

local MOST_BYTES_SEARCHED = 512 * 1024
local MOST = request.spellings and 250 or request.text == '' and request.limit or 1000
local major, minor = string.match(request.after or '', '(%S+) (%S+)')
local from, upTo = request.from or 0, request['until'] or 9999999999998

-- Each list gives its next entries as IDs and positions, and where it goes on if that is not after the last.
local function scored(entries)
  local ids, positions = {}, {}
  for at = 1, #entries, 2 do
    table.insert(ids, entries[at])
    table.insert(positions, entries[at + 1] .. ' ' .. entries[at])
  end
  return ids, positions
end

local function timed(command, key, first, last)
  local ids, positions = {}, {}
  for at, entry in ipairs(redis.call(command, base .. key, '(' .. first, '(' .. last, 'LIMIT', 0, MOST)) do
    ids[at] = digits(idIn(entry))
    positions[at] = string.sub(entry, 1, 13) .. ' ' .. ids[at]
  end
  return ids, positions
end

local function oldestFirst(key)
  local first = major and tonumber(major) >= from and timedEntry(major, minor) or timedEntry(from, 0)
  return timed('ZRANGEBYLEX', key, first, timedEntry(upTo + 1, 0))
end

local lists = {}

function lists.ready()
  local first = major and '(' .. major or '-inf'
  return scored(redis.call('ZRANGEBYSCORE', base .. 'ready', first, '+inf', 'WITHSCORES', 'LIMIT', 0, MOST))
end

function lists.delayed()
  local key = base .. 'delayed'
  -- Many jobs can be due at one time, so it goes on after the last job, or from that time if the job has left.
  local rank = not major and 0
    or redis.call('ZSCORE', key, minor) == major and redis.call('ZRANK', key, minor) + 1
    or redis.call('ZCOUNT', key, '-inf', '(' .. major)
  return scored(redis.call('ZRANGE', key, rank, rank + MOST - 1, 'WITHSCORES'))
end

function lists.running()
  local all, positions = {}, {}
  for _, run in ipairs(redis.call('ZRANGE', base .. 'runs', 0, -1)) do
    for _, id in ipairs(redis.call('SMEMBERS', base .. 'rj:' .. run)) do
      if tonumber(id) > tonumber(minor or 0) then table.insert(all, tonumber(id)) end
    end
  end
  table.sort(all)
  local ids = { unpack(all, 1, math.min(#all, MOST)) }
  for at, id in ipairs(ids) do positions[at] = '0 ' .. digits(id) end
  return ids, positions
end

local function hasBlockedJobs()
  local others = 0
  for _, index in ipairs({ 'ready', 'delayed', 'dead' }) do others = others + redis.call('ZCARD', base .. index) end
  for _, run in ipairs(redis.call('ZRANGE', base .. 'runs', 0, MOST)) do others = others + redis.call('SCARD', base .. 'rj:' .. run) end
  return redis.call('HLEN', base .. 'jobs') ~= others
end

-- The index of blocked jobs may lack those of format 5, so this scans all jobs. A position is a step of the scan and an
-- ID. Steps are as small as can be, since a large one would cover other jobs once some have been deleted.
function lists.blocked()
  local cursor, afterId, ids, positions = major or '0', tonumber(minor or 0), {}, {}
  if request.spellings and not hasBlockedJobs() then return ids, positions end
  for _ = 1, request.spellings and MOST or 1000 do
    local following, entries = unpack(redis.call('HSCAN', base .. 'jobs', cursor, 'COUNT', 1))
    local found = {}
    for at = 1, #entries, 2 do
      local id = tonumber(entries[at])
      if id > afterId and cmsgpack.unpack(entries[at + 1])[1] == 'blocked' then table.insert(found, id) end
    end
    table.sort(found)
    for at, id in ipairs(found) do
      table.insert(ids, id)
      table.insert(positions, at == #found and following ~= '0' and following .. ' 0' or cursor .. ' ' .. digits(id))
    end
    cursor, afterId = following, 0
    if cursor == '0' or #ids >= MOST then break end
  end
  return ids, positions, cursor ~= '0' and cursor .. ' 0'
end

function lists.dead()
  return oldestFirst('dead')
end

function lists.finished()
  from = math.max(from, expiredUntil() + 1)
  return oldestFirst('finished')
end

lists['last finished'] = function()
  local first = major and timedEntry(major, minor) or timedEntry(upTo + 1, 0)
  return timed('ZREVRANGEBYLEX', 'finished', first, timedEntry(math.max(from, expiredUntil() + 1), 0))
end

-- A tab ends an item. A payload without one can have secrets in its item, so it passes unread.
local function mayMatch(labels, payloads)
  local texts = { labels }
  for at, payload in ipairs(payloads) do
    local itemEnd = string.find(payload, '\t', 1, true)
    if not itemEnd then return true end
    texts[at + 1] = string.lower(string.sub(payload, 1, itemEnd))
  end
  for _, text in ipairs(texts) do
    for _, spelling in ipairs(request.spellings) do
      if string.find(text, spelling, 1, true) then return true end
    end
  end
  return false
end

if not request.spellings then catchUp() end
local load = string.find(request.list, 'finished') and loadFinished or loadJob
local ids, positions, goesOn = lists[request.list]()
if goesOn == nil then goesOn = #ids == MOST and positions[#ids] end

local jobs, looked, totalBytes, searchedBytes = {}, 0, 0, 0
for at, id in ipairs(ids) do
  local job = load(id)
  local labels = job and string.lower(job.labels .. table.concat(job.merged or {}))
  local passes = job and string.find(labels, request.text, 1, true)
  if passes and request.spellings then
    job.payloads = (job.finishedAt and keptPayloadsOf or payloadsOf)(job)
    passes, searchedBytes = mayMatch(labels, job.payloads), searchedBytes + job.bytes
  end
  if job then looked = looked + 1 end
  if passes then
    table.insert(jobs, describeJob(job, request.withPayloads))
    totalBytes = totalBytes + job.bytes
  end
  if #jobs == request.limit or searchedBytes >= MOST_BYTES_SEARCHED
    or (request.withPayloads and totalBytes >= request.maxJobBytes) then
    goesOn = positions[at]
    break
  end
end
return cjson.encode({ jobs = jobs, looked = looked, next = goesOn or nil })
