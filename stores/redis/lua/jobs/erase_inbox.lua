-- Deletes up to `most` of the requests that a queue's routes had received by `until`. Says whether there may be more.

local left = request.most
for _, route in ipairs(redis.call('SMEMBERS', base .. 'inboxes')) do
  while left > 0 do
    local first = inboxEntry(route, 0)
    if not first or first.receivedAt > request['until'] then break end
    trimInbox(route, 1)
    left = left - 1
  end
end
return cjson.encode(left == 0)
