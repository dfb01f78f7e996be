-- Adds a name to a catalog, or changes its label.

evenWhenFull()
redis.call('HSET', base .. 'names', request.id, request.entry)
return 'null'
