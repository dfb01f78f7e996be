-- Returns the parts of a job's checkpoint, in order.

return cjson.encode(redis.call('LRANGE', base .. 'c:' .. request.id, 0, -1))
