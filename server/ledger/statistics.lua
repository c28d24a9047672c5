-- The part of record.lua that keeps statistics. Its keys expire when idle.
--   history BYTES     merge into the stored history; server/ledger/history.c has the form
--   account MOST_LISTED UNIX_SECONDS HISTORY PAIRS accepted N rejected N FIELD AMOUNT ...
--                     a miner's counters, or after those, one of its workers'
--   found ID HEIGHT   a miner's or a worker's block
-- luacheck: globals operations, read globals struct read plan writes idle_seconds hash_at credit
-- luacheck: read globals RENEWAL_SECONDS lifetime_of listing_of admit renew

local FOUND_KEPT = 100000
local TIERS = 3
local SKEW_SECONDS = 600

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

-- A damaged history starts afresh: it must not hold up the counters, which are money.
local function plan_history(key, new, lifetime)
  local old, sound, merged = read('GET', key), false, nil
  if old then
    sound, merged = pcall(merge, old, new)
  end
  plan(writes, 'SET', key, sound and merged or new, 'EX', lifetime)
  return old
end

function operations.history(key, at)
  plan_history(key, ARGV[at], idle_seconds)
  return at + 1
end

function operations.account(key, at)
  local pool, kind, name = key:match('^([^}]*}:)(%a+):(.*)')
  local time, accepted = tonumber(ARGV[at + 1]), ARGV[at + 5]
  local list, member = listing_of(pool, name)
  local seen = tonumber(read('ZSCORE', list, member))
  seen = seen and horizon_of(time, seen) and 0 or seen
  local account = {pool = pool, kind = kind, name = name, time = math.max(time, seen or 0)}
  if not seen and not admit(account, accepted ~= '0', tonumber(ARGV[at])) then
    credit(hash_at(pool .. 'unlisted'), kind .. 's', string.format('%d', accepted + ARGV[at + 7]))
    return at + 4 + 2 * ARGV[at + 3]
  end
  local after, sums = operations.add(key, at + 3)
  local is_proven = sums[2] ~= '0'
  plan(writes, 'EXPIRE', key, lifetime_of(is_proven))
  local had_history = plan_history(pool .. 'history:' .. name, ARGV[at + 2], lifetime_of(is_proven))
  if not seen or not had_history or seen < time - time % RENEWAL_SECONDS
    or is_proven and sums[2] == accepted then
    renew(account, is_proven)
  elseif seen < time then
    plan(writes, 'ZADD', list, ARGV[at + 1], member)
  end
  return after
end

function operations.found(key, at)
  read('ZCARD', key)
  plan(writes, 'ZADD', key, ARGV[at + 1], ARGV[at])
  plan(writes, 'ZREMRANGEBYRANK', key, 0, -FOUND_KEPT - 1)
  plan(writes, 'EXPIRE', key, idle_seconds + RENEWAL_SECONDS)
  return at + 2
end
