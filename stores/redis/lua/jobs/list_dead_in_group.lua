-- Returns the jobs of a group that died last, newest first.

local jobs = deadInLane(request.lane, request.limit)
for position, job in ipairs(jobs) do jobs[position] = describeJob(job, false) end
return cjson.encode(jobs)
