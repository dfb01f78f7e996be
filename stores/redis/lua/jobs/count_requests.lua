-- Returns the counts of a queue's webhook requests, or null if it has had none.

return redis.call('GET', base .. 'requests') or 'null'
