-- Adds to the counts of a queue's webhook requests. With endsRunAfterMs, ends a run of refusals whose
-- last is that long ago.

evenWhenFull()
once(function()
  local counts = cjson.decode(redis.call('GET', base .. 'requests') or '{"filtered":0,"refused":0}')
  local run = counts.run
  if run and request.endsRunAfterMs and run.lastAt + request.endsRunAfterMs <= now then run = nil end
  if request.refused > 0 then
    run = run or { count = 0, since = now }
    run.count, run.lastAt, run.reason = run.count + request.refused, now, request.reason
  end
  redis.call('SET', base .. 'requests', cjson.encode({
    filtered = counts.filtered + request.filtered, refused = counts.refused + request.refused, run = run,
  }))
  return true
end)
return 'null'
