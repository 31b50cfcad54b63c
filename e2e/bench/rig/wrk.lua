-- Sends in turn the requests in a file, and prints the totals as JSON. Each line has a target, a host
-- and perhaps a token.
local requests, last = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local target, host, token = line:match("(%S+) (%S+) (%S*)")
    requests[#requests + 1] = wrk.format("GET", target, { Host = host, Authorization = token ~= "" and "Bearer " .. token or nil })
  end
end

function request()
  last = last % #requests + 1
  return requests[last]
end

function done(summary)
  local e = summary.errors
  io.write(string.format('{"requests":%d,"bytes":%d,"microseconds":%d,"errors":%d}\n',
    summary.requests, summary.bytes, summary.duration, e.connect + e.read + e.write + e.status + e.timeout))
end
