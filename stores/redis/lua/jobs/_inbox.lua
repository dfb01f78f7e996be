-- The verified requests that an intake server has stored, until the trigger of their route makes jobs of them.
--
--   inbox:<route> a list of requests: when each was received, its ID and its content, with a space between them.
--   inboxes       the set of the routes that have any.

local function inboxKey(route)
  return base .. 'inbox:' .. route
end

-- The request at that position, from 0, if there is one.
local function inboxEntry(route, position)
  local entry = redis.call('LINDEX', inboxKey(route), position)
  if not entry then return nil end
  local _, last, receivedAt, id = string.find(entry, '^(%d+) (%S+) ')
  return { id = id, receivedAt = tonumber(receivedAt), content = string.sub(entry, last + 1) }
end

local function trimInbox(route, count)
  redis.call('LTRIM', inboxKey(route), count, -1)
  if redis.call('EXISTS', inboxKey(route)) == 0 then redis.call('SREM', base .. 'inboxes', route) end
end

-- Deletes a route's first requests if they are the given ones, and says whether they were.
local function takeFromInbox(asked)
  local first, last = inboxEntry(asked.route, 0), inboxEntry(asked.route, #asked.ids - 1)
  if not last or first.id ~= asked.ids[1] or last.id ~= asked.ids[#asked.ids] then return false end
  trimInbox(asked.route, #asked.ids)
  return true
end
