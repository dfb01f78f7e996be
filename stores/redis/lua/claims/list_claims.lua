-- Returns the next unfinished claims of a list that have been in it for olderThanMs.

local list = LISTS[request.list]
local from, to = '(' .. entry(list, request.after.at, request.after.digest), olderThan(list)
local listed = {}
for position, each in ipairs(redis.call('ZRANGEBYLEX', unfinished, from, to, 'LIMIT', 0, request.limit)) do
  local at, digest = parseEntry(each)
  local claim = load(digest)
  local key = keyAndInputOf(claim)
  listed[position] = { at = at, digest = digest, key = key, record = describe(claim, request.withInput) }
end
return cjson.encode(listed)
