-- The part of record.lua that keeps blocks and unpaid work. Each key given is a pool's open round.
--   block ID HEIGHT STATE SETTLED PAIRS FIELD VALUE ...   at most one in a call, before any `round`
--   round HEIGHT PAIRS MINER WORK ...                     work on jobs of that height
--
-- A closed round belongs to a height, so rival blocks share one. It is `held` while a block there
-- may yet be confirmed, and then takes late work of its height and below. It is `sealed` once one
-- is confirmed, as it may have been paid.
-- luacheck: globals operations last_steps, read globals add read plan writes refuse

local BLOCKS_KEPT = 100000
local PAIRS_AT_ONCE = 1000 -- unpack() has a limit

local rounds, round_list = {}, {} -- as they will be after this call
local change -- of the one height that this call holds or lets go

local function round_at(key)
  if not rounds[key] then
    rounds[key] = {key = key, work = {}, miners = {}}
    round_list[#round_list + 1] = rounds[key]
  end
  return rounds[key]
end

local function sum(key, name, old, amount)
  return add(old, amount) or refuse(key, name .. ' is not a number')
end

-- Calls visit(miner, work) for all of a round.
local function each_miner(round, visit)
  local stored = round.emptied and {} or read('HGETALL', round.key)
  for i = 1, #stored, 2 do
    if not round.work[stored[i]] then
      visit(stored[i], sum(round.key, stored[i], stored[i + 1], '0'))
    end
  end
  for _, miner in ipairs(round.miners) do
    visit(miner, round.work[miner])
  end
end

local function total_of(round)
  local total = '0'
  each_miner(round, function(_, work) total = add(total, work) end)
  return total
end

-- The open round keeps a running total, so that no one has to read all of it.
local function open_round(key)
  local round = round_at(key)
  round.total = round.total or read('HLEN', key) > 0 and read('GET', key .. '_work')
    or total_of(round)
  return round
end

local function credit(round, miner, amount)
  local old = round.work[miner]
  if not old then
    round.miners[#round.miners + 1] = miner
    old = not round.emptied and read('HGET', round.key, miner)
  end
  round.work[miner] = old and sum(round.key, miner, old, amount) or amount
  round.total = round.total and sum(round.key .. '_work', 'it', round.total, amount)
end

local function move(from, to)
  each_miner(from, function(miner, work) credit(to, miner, work) end)
  from.work, from.miners, from.emptied, from.total = {}, {}, true, from.total and '0'
end

-- The lowest held round at or above a height, else the open one.
local function round_for(key, height)
  local own, found = change and change.key == key and change, nil
  for _, held in ipairs(read('ZRANGEBYSCORE', key .. 's', height, '+inf', 'LIMIT', 0, 2)) do
    found = found or not (own and own.height == held) and held
  end
  if own and own.held and tonumber(own.height) >= tonumber(height)
    and (not found or tonumber(own.height) < tonumber(found)) then
    found = own.height
  end
  return found and round_at(key .. ':' .. found) or open_round(key)
end

function operations.round(key, at)
  local round, count = round_for(key, ARGV[at]), tonumber(ARGV[at + 1])
  for i = 1, count do
    credit(round, ARGV[at + 2 * i], ARGV[at + 2 * i + 1])
  end
  return at + 2 * count + 2
end

local NONE, HELD, SEALED = 0, 1, 2

local function standing(state, settled)
  return state == 'confirmed' and SEALED or settled == '0' and state ~= 'refused' and HELD or NONE
end

local function stored_standing(key)
  local block = read('HMGET', key, 'state', 'settled')
  return standing(block[1], block[2]), block[2] == '1'
end

local function plan_listing(prefix, id, height)
  local list = prefix .. 'blocks'
  if read('ZCARD', list) >= BLOCKS_KEPT and not read('ZSCORE', list, id) then
    local oldest = read('ZRANGE', list, 0, 0)[1]
    plan(writes, 'ZREM', list, oldest)
    plan(writes, 'DEL', prefix .. 'block:' .. oldest)
  end
  plan(writes, 'ZADD', list, height, id)
end

function operations.block(key, at)
  local id, height, state, settled, count = unpack(ARGV, at, at + 4)
  local prefix, after = key:sub(1, -#'round' - 1), at + 5 + 2 * count
  local block_key, closed, rivals = prefix .. 'block:' .. id, round_at(key .. ':' .. height), NONE
  local own, was_settled = stored_standing(block_key)
  if was_settled then
    return after
  end
  for _, other in ipairs(read('ZRANGEBYSCORE', prefix .. 'blocks', height, height)) do
    if other ~= id then
      rivals = math.max(rivals, (stored_standing(prefix .. 'block:' .. other)))
    end
  end
  local was, is = math.max(rivals, own), math.max(rivals, standing(state, settled))
  change = {key = key, height = height, held = is == HELD}
  if was == NONE and is ~= NONE then
    move(open_round(key), closed)
  elseif was == HELD and is == NONE then
    move(closed, round_for(key, height))
  end
  read('ZCARD', key .. 's')
  if change.held then
    plan(writes, 'ZADD', key .. 's', height, height)
  else
    plan(writes, 'ZREM', key .. 's', height)
  end
  plan_listing(prefix, id, height)
  last_steps[#last_steps + 1] = function()
    plan(writes, 'HSET', block_key, 'height', height, 'state', state, 'settled', settled,
      'round_work', total_of(closed), unpack(ARGV, at + 5, after - 1))
  end
  return after
end

last_steps[#last_steps + 1] = function()
  for _, round in ipairs(round_list) do
    if round.emptied then
      plan(writes, 'DEL', round.key)
    end
    for first = 1, #round.miners, PAIRS_AT_ONCE do
      local changes = {}
      for i = first, math.min(first + PAIRS_AT_ONCE - 1, #round.miners) do
        changes[#changes + 1] = round.miners[i]
        changes[#changes + 1] = round.work[round.miners[i]]
      end
      plan(writes, 'HSET', round.key, unpack(changes))
    end
    if round.total then
      plan(writes, 'SET', round.key .. '_work', round.total)
    end
  end
end
