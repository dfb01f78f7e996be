-- Counts the running and the interrupted claims that are olderThanMs, and dates the oldest of each.

local function tally(list)
  local oldest = redis.call('ZRANGEBYLEX', unfinished, '[' .. list, olderThan(list), 'LIMIT', 0, 1)[1]
  return {
    count = redis.call('ZLEXCOUNT', unfinished, '[' .. list, olderThan(list)),
    oldestAt = oldest and parseEntry(oldest),
  }
end

return cjson.encode({ running = tally(LISTS.running), interrupted = tally(LISTS.interrupted) })
