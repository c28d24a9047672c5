-- The part of record.lua that keeps unpaid work. Each key given is a pool's open round.
--   round HEIGHT IN_LAYOUT PAIRS MINER WORK ...   work on jobs of that height
--
-- A closed round belongs to a height, so rival blocks share one. While it is `held` it takes late
-- work of its height and below. A book is a set of rounds: a pool's own, or its front end's.
--   held      the key of the held heights
--   columns   each has the key of an `open` round, and the start of the `closed` ones' keys
--   takes     if present, says whether a held height can still take work
-- luacheck: globals operations last_steps, read globals add read plan writes refuse
-- luacheck: ignore 211/.*_book 211/raise 211/reassign

local PAIRS_AT_ONCE = 1000 -- unpack() has a limit

local function plan_pairs(command, key, list)
  for first = 1, #list, 2 * PAIRS_AT_ONCE do
    plan(writes, command, key, unpack(list, first, math.min(first + 2 * PAIRS_AT_ONCE - 1, #list)))
  end
end

local hashes, hash_list = {}, {} -- of numbers, as they will be after this call

local function hash_at(key)
  if not hashes[key] then
    hashes[key] = {key = key, values = {}, fields = {}}
    hash_list[#hash_list + 1] = hashes[key]
  end
  return hashes[key]
end

local function sum(key, name, old, amount)
  return add(old, amount) or refuse(key, name .. ' is not a number')
end

-- The caller must set the field.
local function old_value(hash, field)
  if hash.values[field] then
    return hash.values[field]
  end
  hash.fields[#hash.fields + 1] = field
  return not hash.emptied and read('HGET', hash.key, field)
end

local function credit(hash, field, amount)
  local old = old_value(hash, field)
  hash.values[field] = old and sum(hash.key, field, old, amount) or amount
  hash.total = hash.total and sum(hash.key .. '_work', 'it', hash.total, amount)
end

local function raise(hash, field, value)
  local old = old_value(hash, field)
  hash.values[field] = (tonumber(old) or 0) > tonumber(value) and old or value
end

local function empty(hash)
  hash.values, hash.fields, hash.emptied, hash.total = {}, {}, true, hash.total and '0'
end

-- Calls visit(miner, work) for all of a round.
local function each_miner(round, visit)
  local stored = round.emptied and {} or read('HGETALL', round.key)
  for i = 1, #stored, 2 do
    if not round.values[stored[i]] then
      visit(stored[i], sum(round.key, stored[i], stored[i + 1], '0'))
    end
  end
  for _, miner in ipairs(round.fields) do
    visit(miner, round.values[miner])
  end
end

local function total_of(round)
  local total = '0'
  each_miner(round, function(_, work) total = add(total, work) end)
  return total
end

-- Without a height, the open round. A pool's own keeps a running total, so that no one has to read
-- all of it.
local function round_of(column, height)
  local round = hash_at(height and column.closed .. height or column.open)
  if not height and column.has_total then
    round.total = round.total or read('HLEN', round.key) > 0 and read('GET', round.key .. '_work')
      or total_of(round)
  end
  return round
end

local own_books, layout_books = {}, {}

local function own_book(key)
  own_books[key] = own_books[key]
    or {held = key .. 's', columns = {{open = key, closed = key .. ':', has_total = true}}}
  return own_books[key]
end

-- The lowest held height from `height` up that takes work, or nil for the open round.
local function height_for(book, height)
  local heights, change = read('ZRANGEBYSCORE', book.held, height, '+inf'), book.change
  if change and change.held and tonumber(change.height) >= tonumber(height) then
    heights[#heights + 1] = change.height
    table.sort(heights, function(a, b) return tonumber(a) < tonumber(b) end)
  end
  for _, held in ipairs(heights) do
    if (not change or change.held or change.height ~= held)
      and (not book.takes or book.takes(held)) then
      return held
    end
  end
end

-- A call changes one height of a book at most.
local function hold_in_book(book, height, held)
  book.change = {height = height, held = held}
  read('ZCARD', book.held)
  if held then
    plan(writes, 'ZADD', book.held, height, height)
  else
    plan(writes, 'ZREM', book.held, height)
  end
end

local function reassign(book, from_height, to_height)
  for _, column in ipairs(book.columns) do
    local from, to = round_of(column, from_height), round_of(column, to_height)
    each_miner(from, function(miner, work) credit(to, miner, work) end)
    empty(from)
  end
end

function operations.round(key, at)
  local first, after = at + 3, at + 3 + 2 * ARGV[at + 2]
  for _, book in ipairs({own_book(key), ARGV[at + 1] == '1' and layout_books[key] or nil}) do
    local height = height_for(book, ARGV[at])
    for _, column in ipairs(book.columns) do
      local round = round_of(column, height)
      for i = first, after - 2, 2 do
        credit(round, ARGV[i], ARGV[i + 1])
      end
    end
  end
  return after
end

last_steps[#last_steps + 1] = function()
  for _, hash in ipairs(hash_list) do
    if hash.emptied then
      plan(writes, 'DEL', hash.key)
    end
    local changes = {}
    for i, field in ipairs(hash.fields) do
      changes[2 * i - 1], changes[2 * i] = field, hash.values[field]
    end
    plan_pairs('HSET', hash.key, changes)
    if hash.total then
      plan(writes, 'SET', hash.key .. '_work', hash.total)
    end
    if hash.lifetime then
      plan(writes, 'EXPIRE', hash.key, hash.lifetime)
    end
  end
end
