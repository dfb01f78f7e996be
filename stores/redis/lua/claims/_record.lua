-- What the claim steps share. A scope has these keys:
--
--   c:<digest>   a claim. Only a done one has a time to live.
--   l:<lease>    when a lease was last renewed; it expires with the lease.
--   unfinished   see _index.lua.

-- This order is the stored format: add at the end only.
local FIELDS = {
  'state', 'token', 'holder', 'attempt', 'duplicates', 'claimedAt', 'finishedAt', 'expiresAt',
  'sighting', 'fingerprint', 'result', 'key', 'input', 'lease', 'leaseUntil', 'parked',
  'ephemeral', 'reason', 'interruptedHolder', 'interruptedAt', 'turnAt', 'keepMs',
}

local function load(digest)
  local claim = unpackRecord(FIELDS, redis.call('GET', base .. 'c:' .. digest))
  indexed[digest] = entriesOf(digest, claim)
  return claim
end

local function save(digest, claim)
  local key, packed = base .. 'c:' .. digest, packRecord(FIELDS, claim)
  if claim.expiresAt then
    redis.call('SET', key, packed, 'PX', claim.expiresAt - now)
  else
    redis.call('SET', key, packed)
  end
  reindex(digest, claim)
end

local function delete(digest)
  redis.call('DEL', base .. 'c:' .. digest)
  reindex(digest, nil)
end

local function renewedAt(claim)
  return tonumber(redis.call('GET', base .. 'l:' .. claim.lease))
end

local function hasLapsed(claim)
  return claim.state == 'running' and claim.leaseUntil <= now and not renewedAt(claim)
end

local function exists(claim)
  if not claim or (claim.expiresAt and claim.expiresAt <= now) then return false end
  return not (claim.ephemeral and hasLapsed(claim))
end

local function markInterrupted(claim, reason)
  claim.state, claim.reason = 'interrupted', reason
  claim.interruptedHolder, claim.interruptedAt, claim.turnAt = claim.holder, now, now
end

-- A claim as it stands now: interrupted if its lease has lapsed, nil if it has ceased to count.
local function current(digest)
  local claim = load(digest)
  if not exists(claim) then return nil end
  if hasLapsed(claim) then markInterrupted(claim, claim.parked and 'wait_expired' or 'crashed') end
  return claim
end

-- Looks at up to that many running claims whose deadlines have passed, and returns how many.
local function noticeLapses(most)
  local list = LISTS.deadlines
  local due = redis.call('ZRANGEBYLEX', unfinished, '[' .. list, '(' .. entry(list, now + 1, ''), 'LIMIT', 0, most)
  for _, each in ipairs(due) do
    local _, digest = parseEntry(each)
    local claim = current(digest)
    if claim and claim.state == 'running' then
      claim.leaseUntil = after(math.max(redis.call('PTTL', base .. 'l:' .. claim.lease), 1))
    end
    if claim then save(digest, claim) else delete(digest) end
  end
  return #due
end

-- The stored claim, if it is running under the ticket's token.
local function loadOwn(ticket)
  local claim = load(ticket.digest)
  return claim and claim.token == ticket.token and claim.state == 'running' and claim
end

-- Turns a claim into what is sent to the caller. It must not be saved afterwards.
local function describe(claim, withInput)
  if claim.state == 'running' then
    claim.aliveAt = math.max(renewedAt(claim) or 0, claim.claimedAt)
    claim.parked = claim.parked or false
  else
    claim.lease, claim.parked = nil, nil
  end
  if not withInput then claim.key, claim.input = nil, nil end
  claim.sighting, claim.leaseUntil, claim.ephemeral = nil, nil, nil
  claim.turnAt, claim.keepMs = nil, nil
  return claim
end
