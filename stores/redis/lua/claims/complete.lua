-- Marks keys done, whoever holds them and even if nobody does: a Complete is evidence that the
-- effect happened. The first wins. Returns the digests that another token finished first.

evenWhenFull()

local beaten = {}
for _, ticket in ipairs(request.keys) do
  local claim = load(ticket.digest)
  if not exists(claim) then
    claim = { attempt = 1, duplicates = 0, claimedAt = now, keepMs = request.keepMs }
  end
  if claim.state ~= 'done' then
    save(ticket.digest, {
      state = 'done', token = ticket.token, holder = request.holder, result = ticket.result,
      finishedAt = now, expiresAt = after(claim.keepMs),
      attempt = claim.attempt, duplicates = claim.duplicates, claimedAt = claim.claimedAt,
      sighting = claim.sighting, fingerprint = claim.fingerprint,
    })
  elseif claim.token ~= ticket.token then
    table.insert(beaten, ticket.digest)
  end
end
return cjson.encode(beaten)
