-- Returns the next unfinished claims of a list that have been in it for olderThanMs.

local list = LISTS[request.list]
local from, to = '(' .. entry(list, request.after.at, request.after.digest), olderThan(list)
local listed = {}
repeat
  local wanted = request.limit - #listed
  local page = redis.call('ZRANGEBYLEX', unfinished, from, to, 'LIMIT', 0, wanted)
  for _, each in ipairs(page) do
    local at, digest = parseEntry(each)
    local claim = load(digest)
    local entries = indexed[digest]
    if entries and (entries[1] == each or entries[2] == each) then
      local key = keyAndInputOf(claim)
      table.insert(listed, { at = at, digest = digest, key = key, record = describe(claim, request.withInput) })
    else
      -- Redis has evicted the claim that this stood for.
      redis.call('ZREM', unfinished, each)
    end
    from = '(' .. each
  end
until #page < wanted or #listed == request.limit
return cjson.encode(listed)
