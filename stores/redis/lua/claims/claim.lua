-- Claims keys. Returns the time, and the records of all keys but those that were simply new.

local keptUntil = after(request.keepMs)

local function start(claim)
  claim.state, claim.token, claim.holder = 'running', request.token, request.holder
  claim.lease, claim.leaseUntil, claim.parked = request.lease, after(request.leaseMs), nil
  claim.keepMs = request.keepMs
end

local function newHead(fingerprint)
  local claim = {
    state = 'done', token = request.token, holder = request.holder, attempt = 1, duplicates = 0,
    claimedAt = now, fingerprint = fingerprint, finishedAt = now, expiresAt = keptUntil,
  }
  if not request.markDone then
    claim.finishedAt, claim.expiresAt, claim.ephemeral = nil, nil, request.ephemeral
    start(claim)
  end
  return packHead(claim)
end

local plainHead, expiry = not request.holders and newHead(), request.markDone and expiryOf({ expiresAt = keptUntil })
local writes, started, count = {}, {}, 0

local function insert(name, position, fingerprint)
  local head = not fingerprint and plainHead or newHead(fingerprint)
  if request.markDone then return write(name, head, expiry) end
  count = count + 1
  started[count] = request.digests[position]
  writes[2 * count - 1] = name
  writes[2 * count] = head .. request.keys[position] .. '\n' .. (cell(request.inputs, position) or '')
end

local function mayTakeOver(claim, fingerprint)
  if claim.fingerprint and fingerprint and claim.fingerprint ~= fingerprint then return false end
  for _, reason in ipairs(request.takeOver) do
    if reason == claim.reason then return true end
  end
  return false
end

local function meet(digest, fingerprint, claim)
  -- An interrupted claim is always saved, since this may be the first that anyone saw of its lapse.
  local changed = claim.state == 'interrupted'
  if request.countDuplicates and claim.token ~= request.token and claim.sighting ~= request.token then
    claim.duplicates, claim.sighting, changed = claim.duplicates + 1, request.token, true
  end

  if request.extendOnSight and claim.expiresAt and claim.expiresAt < (keptUntil or math.huge) then
    claim.expiresAt, changed = keptUntil, true
  elseif claim.state == 'interrupted' and mayTakeOver(claim, fingerprint) then
    start(claim)
    claim.attempt = claim.attempt + 1
  end
  if changed then save(digest, claim) end
end

-- An ephemeral claim has no time to live while it runs, so one whose worker died is removed here.
if request.ephemeral then noticeLapses(#request.digests + 10) end

local records = {}
local names, stored = fetchAll()
for position, digest in ipairs(request.digests) do
  becomeCaller(position)
  local fingerprint = cell(request.fingerprints, position)
  local claim = stored[position] and current(digest)
  if not claim then
    if stored[position] then reindex(digest, nil) end
    insert(names[position], position, fingerprint)
  elseif claim.token ~= request.token or claim.reason then
    meet(digest, fingerprint, claim)
    records[digest] = describe(claim)
  end
end
if count > 0 then
  redis.call('MSET', unpack(writes))
  redis.call('SADD', unlisted, unpack(started))
end
return cjson.encode({ now = now, records = records })
