-- Pauses or resumes a queue, or one of its tenants. Resuming also lifts a hold.

evenWhenFull()

if request.tenant and request.paused then
  holdTenant(request.tenant, math.huge)
elseif request.tenant then
  unblockTenants({ request.tenant.id })
elseif request.paused then
  redis.call('HSET', base .. 'meta', 'paused', 1)
else
  redis.call('HDEL', base .. 'meta', 'paused', 'heldUntil')
end
announce()
return 'null'
