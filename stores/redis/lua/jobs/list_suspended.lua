-- Returns the next suspended runs in the order of their IDs, each with its jobs.

local runs, from = {}, request.after
while #runs < request.limit do
  from = redis.call('ZRANGEBYLEX', base .. 'suspended', '(' .. from, '+', 'LIMIT', 0, 1)[1]
  if not from then break end
  local run = loadRun(from)
  if run then
    local jobs = jobsOfRun(from)
    for position, job in ipairs(jobs) do jobs[position] = describeJob(job, false) end
    table.insert(runs, { run = from, token = run.token, instance = run.instance, jobs = jobs })
  else
    -- Code for format 1 ends a run without taking it out of this index.
    deleteRun(from)
  end
end
return cjson.encode(runs)
