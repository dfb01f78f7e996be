-- Returns the names in a catalog.

return cjson.encode(redis.call('HVALS', base .. 'names'))
