-- Makes way for other content under keys whose records still have the given tokens. A done record moves to
-- its digest "movesTo", for keepMs at most. An interrupted one is deleted.

for _, ticket in ipairs(request.keys) do
  local claim = current(ticket.digest)
  if claim and claim.token == ticket.token and claim.state ~= 'running' then
    -- First, so that a full Redis refuses before anything is deleted.
    if claim.state == 'done' then
      claim.expiresAt = request.keepMs and math.min(claim.expiresAt or math.huge, after(request.keepMs)) or claim.expiresAt
      save(ticket.movesTo, claim)
      if presence(claim.tenant) then listForTenant(ticket.movesTo, claim) end
    end
    delete(ticket.digest)
  end
end
return 'null'
