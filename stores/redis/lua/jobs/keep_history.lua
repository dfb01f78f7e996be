-- Sets the limits of a queue's history, if the request has any, and deletes some of what passes them.
-- Returns whether there may be more to delete.

evenWhenFull()
if request.limits then redis.call('HSET', base .. 'meta', 'history', cjson.encode(request.limits)) end
return cjson.encode(trimHistory(2000))
