-- The part of record.lua that decides which miners and workers have keys of their own. Names are
-- free to invent, so each kind has a roster of bounded size, scored by when a name is forgotten.
-- A name that is on it stays until it is idle: a flood can keep newcomers out, but evicts no one.
--
-- An account has its `pool`, which is the start of its keys; its `kind`, miner or worker; its
-- `name`, MINER or MINER:WORKER; and the `time` of its latest share.
-- luacheck: read globals read plan writes idle_seconds
-- luacheck: ignore 211/admit 211/renew 211/lifetime_of

local UNPROVEN_SECONDS = 24 * 3600 -- for a name that has had no share accepted
local UNPROVEN_PART, ONE_MINERS_PART = 1 / 10, 1 / 4 -- of a roster
local RENEWAL_SECONDS = 3600
local TRIMMED_AT_ONCE = 1000

local unlisted = {} -- by pool and name, the accounts that this call has refused

local function lifetime_of(is_proven)
  return is_proven and idle_seconds or UNPROVEN_SECONDS
end

-- The list of miners or of a miner's workers, the name's member in it, and its index by name.
local function listing_of(pool, name)
  local colon = name:find(':', 1, true)
  if not colon then
    return pool .. 'miners', name, pool .. 'miner_names'
  end
  local owner = name:sub(1, colon - 1)
  return pool .. 'workers:' .. owner, name:sub(colon + 1), pool .. 'worker_names:' .. owner
end

-- Redis's clock must agree, so that one node whose clock runs ahead cannot empty the lists.
local function idle_members(key, time, age)
  local now = math.min(time, redis.pcall('TIME')[1] or time)
  return read('ZRANGEBYSCORE', key, '-inf', now - age, 'LIMIT', 0, TRIMMED_AT_ONCE)
end

local tidied = {} -- rosters and lists by key, with their sizes as they will be after this call

local function roster_of(account)
  local key = account.pool .. account.kind .. '_roster'
  if not tidied[key] then
    local idle = idle_members(key, account.time, 0)
    for _, name in ipairs(idle) do
      local list, member, index = listing_of(account.pool, name)
      read('ZCARD', list)
      read('ZCARD', index)
      plan(writes, 'ZREM', key, name)
      plan(writes, 'ZREM', list, member)
      plan(writes, 'ZREM', index, member)
    end
    local soon = account.time + UNPROVEN_SECONDS + 2 * RENEWAL_SECONDS
    tidied[key] = {key = key, size = read('ZCARD', key) - #idle,
                   unproven = read('ZCOUNT', key, '-inf', soon) - #idle}
  end
  return tidied[key]
end

-- A list from an earlier release has no index, and members that are on no roster.
local function list_of(account)
  local key, member, index = listing_of(account.pool, account.name)
  if not tidied[key] then
    local size, idle = read('ZCARD', key), idle_members(key, account.time, idle_seconds)
    if read('ZCARD', index) ~= size then
      plan(writes, 'ZUNIONSTORE', index, 1, key, 'WEIGHTS', 0)
    end
    if #idle > 0 then
      plan(writes, 'ZREM', key, unpack(idle))
      plan(writes, 'ZREM', index, unpack(idle))
    end
    tidied[key] = {key = key, index = index, size = size - #idle}
  end
  return tidied[key], member
end

-- For a name that is not listed; a worker's miner must have come first. If true, renew() it.
local function admit(account, is_proven, most)
  local roster, list = roster_of(account), list_of(account)
  local has_room = roster.size < most and (is_proven or roster.unproven < most * UNPROVEN_PART)
  if account.kind == 'worker' then
    has_room = has_room and list.size < most * ONE_MINERS_PART
      and not unlisted[account.pool .. account.name:match('[^:]*')]
  end
  if has_room then
    roster.size, list.size = roster.size + 1, list.size + 1
    roster.unproven = roster.unproven + (is_proven and 0 or 1)
  else
    unlisted[account.pool .. account.name] = true
  end
  return has_room
end

-- Once in each RENEWAL_SECONDS is enough, which spares most calls all of this.
local function renew(account, is_proven)
  local roster, list, member = roster_of(account), list_of(account)
  plan(writes, 'ZADD', roster.key, account.time + lifetime_of(is_proven) + RENEWAL_SECONDS,
    account.name)
  plan(writes, 'ZADD', list.key, account.time, member)
  plan(writes, 'ZADD', list.index, 0, member)
  for _, key in ipairs({roster.key, list.key, list.index, account.pool .. 'found:' .. account.name})
  do
    plan(writes, 'EXPIRE', key, idle_seconds + RENEWAL_SECONDS)
  end
end
