-- Returns the first requests of a route's inbox, up to `limit` of them or contents of `mostBytes`.

local entries, bytes = {}, 0
while #entries < request.limit and bytes < request.mostBytes do
  local entry = inboxEntry(request.route, #entries)
  if not entry then break end
  table.insert(entries, entry)
  bytes = bytes + #entry.content
end
-- The set may have been lost, or have outlived the list. The counts and the poll go by it.
evenWhenFull()
redis.call(#entries > 0 and 'SADD' or 'SREM', base .. 'inboxes', request.route)
return cjson.encode(entries)
