-- Adds a name to a catalog.

redis.call('HSETNX', base .. 'names', request.id, request.name)
return 'null'
