-- Adds a name to a catalog, or changes its label unless ifAbsent is set.

evenWhenFull()
redis.call(request.ifAbsent and 'HSETNX' or 'HSET', base .. 'names', request.id, request.entry)
return 'null'
