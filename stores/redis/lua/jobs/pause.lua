-- Pauses or resumes a queue. Resuming also lifts a hold.

evenWhenFull()

if request.paused then
  redis.call('HSET', base .. 'meta', 'paused', 1)
else
  redis.call('HDEL', base .. 'meta', 'paused', 'heldUntil')
end
announce()
return 'null'
