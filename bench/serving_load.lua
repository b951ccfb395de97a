-- For wrk: posts one body for some seconds, waits for the last answers, and prints a line of JSON.
-- Arguments: the body's file, the file of the only right answer, the seconds.

local ffi = require("ffi")
ffi.cdef([[
    struct timespec { long seconds, nanoseconds; };
    int clock_gettime(int clock, struct timespec *time);
]])
local MONOTONIC, NEVER_MS = 1, 1e9
local time = ffi.new("struct timespec")

local function now()
    ffi.C.clock_gettime(MONOTONIC, time)
    return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

local function read(path)
    return assert(io.open(path, "rb")):read("*a")
end

local expected, seconds, started, interval
local sent, answered = 0, 0

function init(arguments)
    wrk.method, wrk.body = "POST", read(arguments[1])
    expected, seconds = read(arguments[2]), tonumber(arguments[3])
end

-- wrk asks before each request, and after the answer to the one before.
function delay()
    if interval then
        return NEVER_MS
    end
    sent = sent + 1
    return 0
end

function response(status, _, body)
    if status ~= 200 or body ~= expected then
        io.stderr:write(string.format("a wrong answer, with status %d\n", status))
        os.exit(1)
    end
    answered = answered + 1
    started = started or now()
    -- Only while the server has a full queue: the first answers and the last are not typical.
    if not interval and now() - started >= seconds then
        interval = (now() - started) / (answered - 1)
    end
    if interval and answered == sent then
        print(string.format('{"requests": %d, "interval_ns": %f}', answered, interval * 1e9))
        os.exit(0)
    end
end
