-- Notes whose the records are that still have the given tokens, so that erasing that tenant finds them.

local assigned = base .. 'tenant:' .. request.tenant

-- Records expire unseen. So each call checks more entries than it adds, those that have waited longest.
for _, text in ipairs(redis.call('ZRANGE', assigned, 0, 2 * #request.keys)) do
  if isAssigned(text) then redis.call('ZADD', assigned, now, text) else redis.call('ZREM', assigned, text) end
end
for _, ticket in ipairs(request.keys) do
  local claim = load(ticket.digest)
  if exists(claim) and claim.token == ticket.token then
    claim.tenant = request.tenant
    save(ticket.digest, claim)
    listForTenant(ticket.digest, claim)
  end
end
return 'null'
