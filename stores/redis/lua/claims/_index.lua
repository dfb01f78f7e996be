-- A new claim is only in the set "unlisted", which is cheap, and most are done before anyone asks.
-- The next operation that saves it or looks for lapses moves it to the sorted set "unfinished". That holds
-- four lists. An entry is the list's letter, a time in 13 digits and a digest, in the order of that text.

local unlisted, unfinished = base .. 'unlisted', base .. 'unfinished'

local LISTS = {
  running = 'r', interrupted = 'i', -- by when they were first claimed
  turns = 't', -- interrupted claims, by when they last became so
  deadlines = 'd', -- running claims, by the earliest that they can lapse
}

local function entry(list, at, digest)
  return string.format('%s%013d%s', list, at, digest)
end

local function parseEntry(text)
  return tonumber(string.sub(text, 2, 14)), string.sub(text, 15)
end

-- The end of a range that holds a list's entries from at least the request's olderThanMs ago.
local function olderThan(list)
  return '(' .. entry(list, math.max(now - (request.olderThanMs or 0) + 1, 0), '')
end

local function entriesOf(digest, claim)
  if not (claim and claim.isListed) then return nil end
  if claim.state == 'running' then
    return { entry(LISTS.running, claim.claimedAt, digest), entry(LISTS.deadlines, claim.leaseUntil, digest) }
  end
  return { entry(LISTS.interrupted, claim.claimedAt, digest), entry(LISTS.turns, claim.turnAt, digest) }
end

-- By digest, the entries of each claim that this operation has loaded.
local indexed = {}

local function reindex(digest, claim)
  local old, new = indexed[digest], entriesOf(digest, claim)
  if old then redis.call('ZREM', unfinished, old[1], old[2]) else redis.call('SREM', unlisted, digest) end
  if new then redis.call('ZADD', unfinished, 0, new[1], 0, new[2]) end
  indexed[digest] = new
end
