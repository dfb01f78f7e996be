-- Extends the claims that their tokens still hold, and returns the digests of the rest.
-- A lapse that nobody has noticed is forgiven. A new holder (heirToken) also takes interrupted claims back.

evenWhenFull()

local heir = request.heirToken
local lost = {}
for _, ticket in ipairs(tickets()) do
  local claim = load(ticket.digest)
  if not exists(claim) then
    table.insert(lost, ticket.digest)
  elseif claim.token == ticket.token
    and (claim.state == 'running' or (claim.state == 'interrupted' and heir))
  then
    claim.state, claim.parked = 'running', request.parked
    claim.token, claim.holder = heir or claim.token, request.heirHolder or claim.holder
    claim.lease, claim.leaseUntil = request.lease, after(request.leaseMs)
    if request.isNewAttempt then claim.attempt = claim.attempt + 1 end
    save(ticket.digest, claim)
  elseif claim.token ~= heir or claim.state ~= 'running' then
    table.insert(lost, ticket.digest)
  end
end
return cjson.encode(lost)
