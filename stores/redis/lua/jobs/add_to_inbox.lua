-- Appends requests to a route's inbox.

once(function()
  local entries, start = {}, digits(now) .. ' ' .. request.receipt .. ':'
  for position, content in ipairs(request.contents) do entries[position] = start .. digits(position) .. ' ' .. content end
  callWithAll('RPUSH', inboxKey(request.route), entries)
  redis.call('SADD', base .. 'inboxes', request.route)
  announce()
  return true
end)
return 'null'
