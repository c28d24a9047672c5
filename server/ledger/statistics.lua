-- The part of record.lua that keeps statistics. Its keys expire when idle.
--   history BYTES              merge into the stored history; server/ledger/history.c has the form
--   seen MEMBER UNIX_SECONDS   after its history: raise a score in a list of miners or workers
--   found ID HEIGHT            a miner's or a worker's block
-- luacheck: globals operations, read globals struct read plan writes idle_seconds

local FOUND_KEPT = 100000
local TIERS = 3
local SKEW_SECONDS = 600
local TIDY_SECONDS = 3600
local TRIMMED_AT_ONCE = 1000

local decode, encode = struct.unpack, struct.pack

local function add_buckets(columns, old, old_at, new, new_at)
  if columns == 3 then -- every miner and worker, so worth doing without tables
    local start, a, b, c = decode('<dddd', old, old_at)
    local _, x, y, z = decode('<dddd', new, new_at)
    return encode('<dddd', start, a + x, b + y, c + z)
  end
  local form = '<d' .. ('d'):rep(columns)
  local sums, terms = {decode(form, old, old_at)}, {decode(form, new, new_at)}
  for i = 2, 1 + columns do
    sums[i] = sums[i] + terms[i]
  end
  return encode(form, unpack(sums))
end

-- Buckets left by a clock that ran ahead would crowd out true ones. Returns the time past which
-- they go, if both this node's clock and Redis's say that there are some.
local function horizon_of(last, old_last)
  local horizon = last + SKEW_SECONDS
  if old_last > horizon then
    horizon = math.max(horizon, (redis.pcall('TIME')[1] or math.huge) + SKEW_SECONDS)
  end
  return old_last > horizon and horizon
end

local parts = {}

-- Buckets are newest first, so the walk nearly always ends at the first, and the rest is one copy.
local function merge(old, new)
  local columns, best, last, address, new_at = decode('<BddBc0', new)
  local old_columns, old_best, old_last, old_address, old_at = decode('<BddBc0', old)
  local horizon = horizon_of(last / 1000, old_last / 1000)
  if old_last > last and not horizon then
    last, address = old_last, old_address
  end
  parts[1] = encode('<BddBc0', columns, math.max(best, old_best), last, #address, address)
  local size, count = 8 + 8 * columns, 1
  for _ = 1, TIERS do
    local kept, new_size, old_size
    kept, new_size, new_at = decode('<I4I4', new, new_at)
    old_size, old_at = decode('<xxxxI4', old, old_at)
    local new_end, old_end, room = new_at + new_size, old_at + old_size, kept * size
    assert(old_columns == columns and old_size % size == 0 and old_end <= #old + 1)
    while horizon and old_at < old_end and decode('<d', old, old_at) > horizon do
      old_at = old_at + size
    end
    count = count + 1
    local head = count
    while new_at < new_end and room > 0 do
      local lead = old_at < old_end and decode('<d', new, new_at) - decode('<d', old, old_at) or 1
      count, room = count + 1, room - size
      if lead == 0 then
        parts[count] = add_buckets(columns, old, old_at, new, new_at)
        old_at, new_at = old_at + size, new_at + size
      elseif lead > 0 then
        parts[count], new_at = new:sub(new_at, new_at + size - 1), new_at + size
      else
        parts[count], old_at = old:sub(old_at, old_at + size - 1), old_at + size
      end
    end
    local rest = old_end - old_at < room and old_end - old_at or room
    count = count + 1
    parts[count] = old:sub(old_at, old_at + rest - 1)
    parts[head] = encode('<I4I4', kept, kept * size - room + rest)
    old_at, new_at = old_end, new_end
  end
  return table.concat(parts, '', 1, count)
end

local had_history -- of the account whose operations are being planned

-- A damaged history starts afresh: it must not hold up the counters, which are money.
function operations.history(key, at)
  local old, sound, merged = read('GET', key), false, nil
  had_history = old
  if old then
    sound, merged = pcall(merge, old, ARGV[at])
  end
  plan(writes, 'SET', key, sound and merged or ARGV[at], 'EX', idle_seconds)
  return at + 1
end

local indexes = {} -- of the lists that this call has tidied

-- Drops idle members, and returns the list's index by name. A list that has none gets one.
local function tidy(key, time)
  local index = key:gsub('}:(%a+)s', '}:%1_names', 1)
  if read('ZCARD', index) ~= read('ZCARD', key) then
    plan(writes, 'ZUNIONSTORE', index, 1, key, 'WEIGHTS', 0)
  end
  local idle = read('ZRANGEBYSCORE', key, '-inf', time - idle_seconds, 'LIMIT', 0, TRIMMED_AT_ONCE)
  if #idle > 0 then
    plan(writes, 'ZREM', key, unpack(idle))
    plan(writes, 'ZREM', index, unpack(idle))
  end
  indexes[key] = index
  return index
end

-- The upkeep is done for a member's first share in each hour, which spares most calls all of it.
function operations.seen(key, at)
  local member, time = ARGV[at], tonumber(ARGV[at + 1])
  local stored = tonumber(read('ZSCORE', key, member) or 0)
  if stored < time - time % TIDY_SECONDS or not had_history then
    local index, lifetime = indexes[key] or tidy(key, time), idle_seconds + TIDY_SECONDS
    plan(writes, 'ZADD', key, math.max(stored, time), member)
    plan(writes, 'ZADD', index, 0, member)
    plan(writes, 'EXPIRE', key, lifetime)
    plan(writes, 'EXPIRE', index, lifetime)
    plan(writes, 'EXPIRE', key:gsub('}:%a+', '}:found', 1) .. ':' .. member, lifetime)
  elseif stored < time then
    plan(writes, 'ZADD', key, ARGV[at + 1], member)
  end
  return at + 2
end

function operations.found(key, at)
  read('ZCARD', key)
  plan(writes, 'ZADD', key, ARGV[at + 1], ARGV[at])
  plan(writes, 'ZREMRANGEBYRANK', key, 0, -FOUND_KEPT - 1)
  plan(writes, 'EXPIRE', key, idle_seconds + TIDY_SECONDS)
  return at + 2
end
