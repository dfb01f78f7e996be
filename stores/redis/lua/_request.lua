-- Stands before every operation. KEYS[1] is "<prefix>:{<scope>}:", which every key of the scope starts
-- with, so all share a cluster slot. ARGV[1] is the request as JSON, with at most 2,500 entries.

local base = KEYS[1]
local request = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The moment that many milliseconds from now; nil for nil.
local function after(ms)
  return ms and now + ms
end

-- A full Redis refuses a script's first write if that takes memory, but no later one. Operations that
-- finish accepted work call this first, or a backlog that filled the memory could never drain.
local function evenWhenFull()
  redis.call('DEL', base)
end

-- A record is stored as the values of its fields in MessagePack, up to the last that it has, which spares
-- it their names.
local function packRecord(fields, record)
  local count = #fields
  while not record[fields[count]] do count = count - 1 end
  -- A copy has the right size from the start, and growing a table is slow.
  local values = { unpack(fields, 1, count) }
  for position = 1, count do values[position] = record[fields[position]] or false end
  return cmsgpack.pack(values)
end

local function unpackRecord(fields, packed)
  if not packed then return nil end
  local values, record = cmsgpack.unpack(packed), {}
  for position = 1, math.min(#values, #fields) do
    if values[position] then record[fields[position]] = values[position] end
  end
  return record
end

-- Numbers go to Redis as text where there are many, since it is slow to convert them.
local function digits(number)
  return string.format('%d', number)
end

-- One call with many arguments costs far less than a call for each.
local function callWithAll(command, key, arguments)
  return #arguments > 0 and redis.call(command, key, unpack(arguments)) or {}
end
