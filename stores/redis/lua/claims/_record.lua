-- What the claim steps share. A scope has these keys:
--
--   c:<digest>   a claim. Only a done one has a time to live.
--   l:<lease>    when a lease was last renewed; it expires with the lease.
--   unfinished   the digests of claims that are not done, scored by when they were claimed.

local unfinished = base .. 'unfinished'

-- This order is the stored format: add at the end only.
local FIELDS = {
  'state', 'token', 'holder', 'attempt', 'duplicates', 'claimedAt', 'finishedAt', 'expiresAt',
  'sighting', 'fingerprint', 'result', 'key', 'input', 'lease', 'leaseUntil', 'parked',
  'ephemeral', 'reason', 'interruptedHolder', 'interruptedAt',
}

local function load(digest)
  return unpackRecord(FIELDS, redis.call('GET', base .. 'c:' .. digest))
end

local function save(digest, claim)
  local key, packed = base .. 'c:' .. digest, packRecord(FIELDS, claim)
  if claim.expiresAt then
    redis.call('SET', key, packed, 'PX', claim.expiresAt - now)
  else
    redis.call('SET', key, packed)
  end
end

local function delete(digest)
  redis.call('DEL', base .. 'c:' .. digest)
  redis.call('ZREM', unfinished, digest)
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
  claim.interruptedHolder, claim.interruptedAt = claim.holder, now
end

-- A claim as it stands now: interrupted if its lease has lapsed, nil if it has ceased to count.
local function current(digest)
  local claim = load(digest)
  if not exists(claim) then return nil end
  if hasLapsed(claim) then markInterrupted(claim, claim.parked and 'wait_expired' or 'crashed') end
  return claim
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
  if not withInput then claim.input = nil end
  claim.key, claim.sighting, claim.leaseUntil, claim.ephemeral = nil, nil, nil, nil
  return claim
end
