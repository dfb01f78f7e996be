-- Returns the time, and the records of those keys that have one. Changes nothing.

local records = {}
for _, digest in ipairs(request.digests) do
  local claim = current(digest)
  records[digest] = claim and describe(claim, true)
end
return cjson.encode({ now = now, records = records })
