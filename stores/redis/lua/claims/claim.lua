-- Claims keys. Returns the time, and the records of all keys but those that were simply new.

local takeOver = {}
for _, reason in ipairs(request.takeOver) do takeOver[reason] = true end
local keptUntil = after(request.keepMs)

local function start(claim)
  claim.state, claim.token, claim.holder = 'running', request.token, request.holder
  claim.lease, claim.leaseUntil, claim.parked = request.lease, after(request.leaseMs), nil
  claim.keepMs = request.keepMs
end

local function insert(asked)
  local claim = { attempt = 1, duplicates = 0, claimedAt = now, fingerprint = asked.fingerprint }
  if request.markDone then
    claim.state, claim.token, claim.holder = 'done', request.token, request.holder
    claim.finishedAt, claim.expiresAt = now, keptUntil
  else
    start(claim)
    claim.key, claim.input, claim.ephemeral = asked.key, asked.input, request.ephemeral
  end
  save(asked.digest, claim)
end

local function meet(asked, claim)
  -- An interrupted claim is always saved, since this may be the first that anyone saw of its lapse.
  local changed = claim.state == 'interrupted'
  if request.countDuplicates and claim.token ~= request.token and claim.sighting ~= request.token then
    claim.duplicates, claim.sighting, changed = claim.duplicates + 1, request.token, true
  end

  local differs = claim.fingerprint and asked.fingerprint and claim.fingerprint ~= asked.fingerprint
  if request.extendOnSight and claim.expiresAt and claim.expiresAt < (keptUntil or math.huge) then
    claim.expiresAt, changed = keptUntil, true
  elseif claim.state == 'interrupted' and takeOver[claim.reason] and not differs then
    start(claim)
    claim.attempt = claim.attempt + 1
  end
  if changed then save(asked.digest, claim) end
end

-- An ephemeral claim has no time to live while it runs, so one whose worker died is removed here.
if request.ephemeral then noticeLapses(#request.keys + 10) end

local records = {}
for _, asked in ipairs(request.keys) do
  local claim = current(asked.digest)
  if not claim then
    insert(asked)
  elseif claim.token ~= request.token or claim.reason then
    meet(asked, claim)
    records[asked.digest] = describe(claim)
  end
end
return cjson.encode({ now = now, records = records })
