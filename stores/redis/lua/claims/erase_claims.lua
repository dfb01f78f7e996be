-- Erases up to `most` of a tenant's records, and returns their digests. Each is left done, without its key,
-- input and result. With `forgets` it is deleted instead, unless its execution could still complete it.

evenWhenFull()

local function erase(digest)
  local claim = current(digest)
  if not claim or (request.forgets and claim.state ~= 'running') then return delete(digest) end
  if claim.state ~= 'done' then
    reindex(digest, nil)
    claim = doneRecordOf(claim, request.token, claim.holder)
  end
  claim.body, claim.tenant = '', ''
  save(digest, claim)
end

local assigned, digests = base .. 'tenant:' .. request.tenant, {}
for position, text in ipairs(redis.call('ZRANGE', assigned, 0, request.most - 1)) do
  local _, digest = parseEntry(text)
  if isAssigned(text) then erase(digest) end
  redis.call('ZREM', assigned, text)
  digests[position] = digest
end
return cjson.encode(digests)
