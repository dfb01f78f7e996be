-- The counters behind charts and metrics:
--
--   totals        a hash of what has happened in all.
--   day:<number>  a hash of the same for each five minutes of a day, by "<time in ms> <name>". It expires.

local DAY_MS = 86400000

local function tally(name, amount)
  if amount == 0 then return end
  local day = base .. 'day:' .. math.floor(now / DAY_MS)
  redis.call('HINCRBY', base .. 'totals', name, amount)
  if redis.call('HINCRBY', day, digits(now - now % 300000) .. ' ' .. name, amount) == amount then
    redis.call('PEXPIRE', day, 8 * DAY_MS)
  end
end

-- Adds lengths of time to a histogram: to "<name> <the first bound that is not below it>" and "<name> sum".
local function observe(name, spansMs)
  local bounds, counts, sum = { 100, 500, 1000, 5000, 30000, 120000, 600000, 3600000 }, {}, 0
  for _, ms in ipairs(spansMs) do
    local position = 1
    while bounds[position] and bounds[position] < ms do position = position + 1 end
    counts[position], sum = (counts[position] or 0) + 1, sum + math.max(ms, 0)
  end
  for position, count in pairs(counts) do
    redis.call('HINCRBY', base .. 'totals', name .. ' ' .. (bounds[position] or 'more'), count)
  end
  if #spansMs > 0 then redis.call('HINCRBY', base .. 'totals', name .. ' sum', digits(sum)) end
end
