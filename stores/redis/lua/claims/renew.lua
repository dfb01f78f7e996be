-- Extends a lease, and with it every running claim under it. Never shortens it.

evenWhenFull()

local key = base .. 'l:' .. request.lease
redis.call('SET', key, now, 'PX', math.max(request.leaseMs, redis.call('PTTL', key)))
return 'null'
