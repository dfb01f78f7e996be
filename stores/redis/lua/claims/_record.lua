-- What the claim operations share. A scope has these keys:
--
--   c:<digest>   a claim. Only a done one has a time to live.
--   l:<lease>    when a lease was last renewed; it expires with the lease.
--   renewed      the leases that keep claims alive past their deadlines, scored by when they may lapse,
--                and lc:<lease> the set of those claims.
--   tenant:<digest>  the claims that a tenant's jobs have made, as entries with when each was first claimed.
--   unlisted, unfinished   see _index.lua.
--
-- A claim is stored as the length of its head in two bytes, the head, and a body. A done claim's body
-- is its result; any other's is its key, a line break and its input.

-- The head. This order is the stored format: add at the end only.
local FIELDS = {
  'state', 'token', 'holder', 'attempt', 'duplicates', 'claimedAt', 'finishedAt', 'expiresAt',
  'sighting', 'fingerprint', 'lease', 'leaseUntil', 'suspended', 'ephemeral', 'reason',
  'interruptedHolder', 'interruptedAt', 'turnAt', 'keepMs', 'isListed', 'tenant',
}

local claimPrefix = base .. 'c:'

local function packHead(claim)
  local head = packRecord(FIELDS, claim)
  return struct.pack('>I2c0', #head, head)
end

local function load(digest)
  local stored = redis.call('GET', claimPrefix .. digest)
  if not stored then return nil end
  local head, bodyAt = struct.unpack('>I2c0', stored)
  local claim = unpackRecord(FIELDS, head)
  claim.body = string.sub(stored, bodyAt)
  indexed[digest] = entriesOf(digest, claim)
  return claim
end

local function save(digest, claim)
  claim.isListed = claim.state ~= 'done'
  local name, stored = claimPrefix .. digest, packHead(claim) .. claim.body
  if claim.expiresAt then
    redis.call('SET', name, stored, 'PX', digits(claim.expiresAt - now))
  else
    redis.call('SET', name, stored)
  end
  if claim.isListed then reindex(digest, claim) end
end

local function delete(digest)
  redis.call('DEL', claimPrefix .. digest)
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
  if hasLapsed(claim) then markInterrupted(claim, claim.suspended and 'wait_expired' or 'crashed') end
  return claim
end

local function listForTenant(digest, claim)
  redis.call('ZADD', base .. 'tenant:' .. claim.tenant, now, entry('a', claim.claimedAt, digest))
end

-- Whether an entry of the request's tenant still stands for a stored claim of theirs. A claim's tenant is
-- empty once it has been erased, and absent from the records of format 5.
local function isAssigned(text)
  local claimedAt, digest = parseEntry(text)
  local claim = load(digest)
  return claim and claim.claimedAt == claimedAt and (claim.tenant or request.tenant) == request.tenant
end

-- The head that a claim gets when it is completed.
local function doneRecordOf(claim, token, holder)
  return {
    state = 'done', token = token, holder = holder, finishedAt = now, expiresAt = after(claim.keepMs),
    attempt = claim.attempt, duplicates = claim.duplicates, claimedAt = claim.claimedAt,
    sighting = claim.sighting, fingerprint = claim.fingerprint, tenant = claim.tenant,
  }
end

local function watchLease(lease)
  local leftMs = math.max(redis.call('PTTL', base .. 'l:' .. lease), 1)
  redis.call('ZADD', base .. 'renewed', after(leftMs), lease)
end

local function review(digest)
  local claim = current(digest)
  if not claim then return delete(digest) end
  if claim.state == 'done' then return reindex(digest, nil) end
  save(digest, claim)
  if claim.state ~= 'running' or claim.leaseUntil > now then return end
  -- From here on its lease is watched in its place, so a long execution's claims are not read again.
  redis.call('ZREM', unfinished, entry(LISTS.deadlines, claim.leaseUntil, digest))
  redis.call('SADD', base .. 'lc:' .. claim.lease, digest)
  watchLease(claim.lease)
end

-- Reviews up to that many claims of the watched leases that have lapsed. Returns whether there may be more.
local function reviewLapsedLeases(most)
  local leases = redis.call('ZRANGEBYSCORE', base .. 'renewed', '-inf', now, 'LIMIT', 0, most)
  local left = most
  for _, lease in ipairs(leases) do
    if redis.call('EXISTS', base .. 'l:' .. lease) == 1 then
      watchLease(lease)
    else
      for _, digest in ipairs(redis.call('SPOP', base .. 'lc:' .. lease, left)) do
        review(digest)
        left = left - 1
      end
      if left == 0 then return true end
      redis.call('ZREM', base .. 'renewed', lease)
    end
  end
  return #leases == most
end

-- Reviews up to that many unlisted claims, and as many that may have lapsed. Returns whether there may be more.
local function noticeLapses(most)
  local list = LISTS.deadlines
  local due = redis.call('ZRANGEBYLEX', unfinished, '[' .. list, '(' .. entry(list, now + 1, ''), 'LIMIT', 0, most)
  for _, each in ipairs(due) do
    -- By itself too, in case Redis has evicted its claim.
    redis.call('ZREM', unfinished, each)
    review(select(2, parseEntry(each)))
  end
  local new = redis.call('SRANDMEMBER', unlisted, most)
  for _, digest in ipairs(new) do review(digest) end
  return reviewLapsedLeases(most) or #due == most or #new == most
end

-- The stored claim, if it is running under the ticket's token.
local function loadOwn(ticket)
  local claim = load(ticket.digest)
  return claim and claim.token == ticket.token and claim.state == 'running' and claim
end

local function presence(text)
  return text ~= '' and text or nil
end

local function keyAndInputOf(claim)
  local breakAt = string.find(claim.body, '\n', 1, true)
  return string.sub(claim.body, 1, breakAt - 1), presence(string.sub(claim.body, breakAt + 1))
end

-- Turns a claim into what is sent to the caller. It must not be saved afterwards.
local function describe(claim, withInput)
  if claim.state == 'running' then
    claim.aliveAt = math.max(renewedAt(claim) or 0, claim.claimedAt)
    claim.suspended = claim.suspended or false
  else
    claim.suspended = nil
  end
  if claim.state == 'done' then
    claim.result, claim.lease = presence(claim.body), nil
  elseif withInput then
    claim.key, claim.input = keyAndInputOf(claim)
  end
  claim.body, claim.sighting, claim.leaseUntil, claim.ephemeral = nil, nil, nil, nil
  claim.turnAt, claim.keepMs, claim.isListed, claim.tenant = nil, nil, nil, nil
  return claim
end
