-- Records one node's next stretch of journal, wholly or not at all. Redis does not roll back a
-- script that fails, so every check and read comes first, and the writes are only planned.
--
-- KEYS[1] is the node's hash. ARGV starts with the cursor's field, its expected and its new value,
-- the streams' length, and the seconds that idle keys live; all are empty if the call is from no
-- journal. It returns the blocks that it withheld. Each further key has an operation, from the
-- included files or one of these:
--   append TEXT                           a stream entry
--   mark                                  a copy of the new cursor
--   add PAIRS FIELD AMOUNT ...            exact sums in a hash

local cursor_field, expected, new_cursor = ARGV[1], ARGV[2], ARGV[3]
local stream_length, idle_seconds = ARGV[4], ARGV[5] -- luacheck: ignore 211

local DIGITS = 14 -- two such numbers still add exactly in a double

local function add_digits(a, b)
  local sum, carry = '', 0
  for last = -1, -math.max(#a, #b), -DIGITS do
    local first = last - DIGITS + 1
    local part = (tonumber(a:sub(first, last)) or 0) + (tonumber(b:sub(first, last)) or 0) + carry
    carry = part >= 10 ^ DIGITS and 1 or 0
    sum = string.format('%014.0f', part - carry * 10 ^ DIGITS) .. sum
  end
  return carry .. sum
end

-- Decimal text in and out. Nil if `a` is not a number.
local function add(a, b)
  if #a <= DIGITS and #b <= DIGITS and a:find('^%d+$') and not b:find('.', 1, true) then
    return string.format('%d', a + b)
  end
  local a_whole, a_fraction = a:match('^(%d+)%.?(%d*)$')
  local b_whole, b_fraction = b:match('^(%d+)%.?(%d*)$')
  if not a_whole then
    return nil
  end
  local places = math.max(#a_fraction, #b_fraction)
  local sum = add_digits(a_whole .. a_fraction .. ('0'):rep(places - #a_fraction),
                         b_whole .. b_fraction .. ('0'):rep(places - #b_fraction))
  local whole = sum:sub(1, #sum - places):match('^0*(%d+)$')
  local fraction = sum:sub(#sum - places + 1):match('^(.-)0*$')
  return fraction == '' and whole or whole .. '.' .. fraction
end

local function refuse(key, problem)
  error({err = 'ERR nothing recorded: ' .. key .. ': ' .. problem})
end

local function read(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) == 'table' and reply.err then
    refuse(key, reply.err)
  end
  return reply
end

local appends, writes, may_run = {}, {}, redis.acl_check_cmd

local function plan(list, command, key, ...)
  if may_run and not may_run(command, key, ...) then
    refuse(key, 'this user may not run ' .. command)
  end
  list[#list + 1] = {command, key, ...}
end

-- Each operation takes its key and the place of its arguments, and returns the place after them.
local operations = {}
local last_steps = {} -- these plan what has to wait for all the operations, the newest first
local notices = {}

-- #include "server/ledger/rounds.lua"
-- #include "server/ledger/parts.lua"
-- #include "server/ledger/blocks.lua"
-- #include "server/ledger/roster.lua"
-- #include "server/ledger/layout.lua"
-- #include "server/ledger/statistics.lua"

local LAST_STREAM_TIME = '^18446744073709551615%-'
local checked_streams = {}

local function check_stream(key)
  local facts = read('XLEN', key) and redis.pcall('XINFO', 'STREAM', key) -- an error if it is new
  for i = 1, #facts, 2 do
    if facts[i] == 'last-generated-id' and facts[i + 1]:find(LAST_STREAM_TIME) then
      refuse(key, 'its ids are used up')
    end
  end
  return true
end

function operations.append(key, at)
  checked_streams[key] = checked_streams[key] or check_stream(key)
  plan(appends, 'XADD', key, 'MAXLEN', '~', stream_length, '*', 'shares', ARGV[at])
  return at + 1
end

function operations.mark(key, at)
  read('HGET', key, cursor_field)
  plan(writes, 'HSET', key, cursor_field, new_cursor)
  return at
end

function operations.add(key, at)
  local count, fields, changes = tonumber(ARGV[at]), {}, {}
  for i = 1, count do
    fields[i] = ARGV[at + 2 * i - 1]
  end
  for i, old in ipairs(read('HMGET', key, unpack(fields))) do
    local amount = ARGV[at + 2 * i]
    changes[2 * i - 1] = fields[i]
    changes[2 * i] = not old and amount or add(old, amount)
                     or refuse(key, fields[i] .. ' is not a number')
  end
  plan(writes, 'HSET', key, unpack(changes))
  return at + 2 * count + 1, changes
end

if cursor_field ~= '' then
  if (read('HGET', KEYS[1], cursor_field) or '0') ~= expected then
    refuse(KEYS[1], 'the cursor has moved')
  end
  plan(writes, 'HSET', KEYS[1], cursor_field, new_cursor)
end
local at = 6
for i = 2, #KEYS do
  at = operations[ARGV[at]](KEYS[i], at + 1)
end
for i = #last_steps, 1, -1 do
  last_steps[i]()
end

-- Before Redis 7 a user's rights cannot be checked ahead. A refused append then costs no work.
for _, list in ipairs({appends, writes}) do
  for _, command in ipairs(list) do
    redis.call(unpack(command))
  end
end
return notices
