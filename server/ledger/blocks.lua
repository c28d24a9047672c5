-- The part of record.lua that keeps found blocks. Each key given is a pool's open round. A call has
-- one of these at most, after any `layout` and before any `round`:
--   block ID HEIGHT STATE SETTLED WAS_LOST IN_LAYOUT PAIRS FIELD VALUE ...
--   recall CLOSING SINCE_MILLISECONDS   an entry that the list of closings once had
--   release|dismiss ID                  the operator's word on a block that is withheld
--
-- A block that Redis had and lost may have been paid, so it gets a `hold`. Its `state` then shows
-- the hold and not `pending` or `confirmed`, and its round stays held.
-- luacheck: globals operations last_steps notices, read globals read plan writes hash_at total_of
-- luacheck: read globals own_book layout_books height_for hold_in_book reassign

local BLOCKS_KEPT = 100000
local CLOSINGS_KEPT = 1000
local BLOCK_FIELDS = {'height', 'state', 'settled', 'hold', 'chain_state', 'miner', 'time',
                      'transaction', 'difficulty'}

-- A round is HELD while a block there may yet go to a payer, and SEALED once one has.
local NONE, HELD, SEALED = 0, 1, 2

local function standing(block)
  return block.state == 'confirmed' and (block.hold and HELD or SEALED)
    or block.settled == '0' and block.state ~= 'refused' and HELD or NONE
end

local function is_in_chain(block)
  return block.state == 'pending' or block.state == 'confirmed'
end

local function prefix_of(key)
  return key:sub(1, -#'round' - 1)
end

-- Its `state` is the chain's, whatever its hold.
local function stored_block(key, id)
  local block = {id = id, key = prefix_of(key) .. 'block:' .. id}
  for i, value in ipairs(read('HMGET', block.key, unpack(BLOCK_FIELDS))) do
    block[BLOCK_FIELDS[i]] = value or nil
  end
  block.state = block.chain_state or block.state
  return block
end

local function blocks_at(key, height)
  local blocks = read('ZRANGEBYSCORE', prefix_of(key) .. 'blocks', height, height)
  for i, id in ipairs(blocks) do
    blocks[i] = stored_block(key, id)
  end
  return blocks
end

-- Takes the open round, unless a recalled block above has been gathering this one's work.
local function close_round(key, book, height)
  local above = height_for(book, height)
  for _, block in ipairs(above and blocks_at(key, above) or {}) do
    above = block.state == 'unknown' and above or nil
  end
  reassign(book, above, height)
end

local function plan_listing(prefix, block)
  local list = prefix .. 'blocks'
  if read('ZCARD', list) >= BLOCKS_KEPT and not read('ZSCORE', list, block.id) then
    local oldest = read('ZRANGE', list, 0, 0)[1]
    plan(writes, 'ZREM', list, oldest)
    plan(writes, 'ZREM', prefix .. 'withheld', oldest)
    plan(writes, 'DEL', prefix .. 'block:' .. oldest)
  end
  plan(writes, 'ZADD', list, block.height, block.id)
  read('ZCARD', prefix .. 'withheld')
  if block.hold == 'withheld' then
    plan(writes, 'ZADD', prefix .. 'withheld', block.height, block.id)
  else
    plan(writes, 'ZREM', prefix .. 'withheld', block.id)
  end
end

-- Every node keeps a copy of this list, so that any of them can mark the rounds off after a loss.
local function plan_closing(list, block, in_layout)
  read('LLEN', list)
  plan(writes, 'RPUSH', list,
    table.concat({block.id, block.height, block.time, in_layout and 1 or 0}, ' '))
  plan(writes, 'LTRIM', list, -CLOSINGS_KEPT, -1)
end

local function plan_record(key, block)
  local is_masked = block.hold and (is_in_chain(block) or block.state == 'unknown')
  plan(writes, 'HSET', block.key, 'height', block.height, 'time', block.time,
    'state', is_masked and block.hold or block.state, 'settled', block.settled,
    'round_work', total_of(hash_at(key .. ':' .. block.height)), unpack(block.facts or {}))
  if block.hold then
    plan(writes, 'HSET', block.key, 'hold', block.hold, 'chain_state', block.state)
  else
    plan(writes, 'HDEL', block.key, 'hold', 'chain_state')
  end
end

-- Stores `block`, and brings the rounds at its height into line with it.
local function revise(key, block, in_layout)
  local old, book, height = stored_block(key, block.id), own_book(key), block.height
  local blocks, rivals = {block}, NONE
  for _, other in ipairs(blocks_at(key, height)) do
    if other.id ~= block.id then
      blocks[#blocks + 1], rivals = other, math.max(rivals, standing(other))
    end
  end
  local was, is = math.max(rivals, standing(old)), math.max(rivals, standing(block))
  local closes, gives_back = was == NONE and is ~= NONE, was == HELD and is == NONE
  if closes then
    close_round(key, book, height)
  end
  hold_in_book(book, height, is == HELD)
  if gives_back then
    reassign(book, height, height_for(book, height))
  end
  if layout_books[key] then
    in_layout = layout_books[key].revise({block = block, old = old, blocks = blocks,
      in_layout = in_layout, closes = closes, held = is == HELD, gives_back = gives_back})
  end
  plan_listing(prefix_of(key), block)
  if standing(old) == NONE and standing(block) ~= NONE then
    plan_closing(prefix_of(key) .. 'closings', block, in_layout)
  end
  if block.hold and not old.hold then
    notices[#notices + 1] = {key:match('{(.*)}'), block.id, height}
  end
  last_steps[#last_steps + 1] = function() plan_record(key, block) end
end

function operations.block(key, at)
  local id, height, state, settled, was_lost, in_layout, count = unpack(ARGV, at, at + 6)
  local block, after = stored_block(key, id), at + 7 + 2 * count
  if block.settled == '1' then
    return after
  end
  local is_news = block.state ~= state
  block.height, block.state, block.settled = height, state, settled
  block.facts = {unpack(ARGV, at + 7, after - 1)}
  for i = 1, #block.facts, 2 do
    block[block.facts[i]] = block.facts[i + 1]
  end
  if was_lost == '1' and is_news and is_in_chain(block) then
    block.hold = block.hold or 'withheld'
  elseif settled == '1' and not is_in_chain(block) then
    block.hold = nil -- it earned nothing, so nothing was paid
  end
  revise(key, block, in_layout == '1')
  return after
end

function operations.recall(key, at)
  local id, height, time, in_layout = ARGV[at]:match('^(%x+) (%d+) (%d+) ([01])$')
  local block = id and tonumber(time) >= tonumber(ARGV[at + 1]) and stored_block(key, id)
  if block and not block.settled then
    block.height, block.time = height, time
    block.state, block.settled, block.hold = 'unknown', '0', 'withheld'
    revise(key, block, in_layout == '1')
  end
  return at + 2
end

local function decide(key, id, hold)
  local block = stored_block(key, id)
  if not block.hold then
    error({err = 'ERR block ' .. id .. ' is not withheld'})
  elseif block.state == 'unknown' and not hold then
    error({err = 'ERR block ' .. id .. ' cannot be released until its node has sent it again'})
  end
  block.hold = hold
  revise(key, block, false)
end

function operations.release(key, at)
  decide(key, ARGV[at], nil)
  return at + 1
end

function operations.dismiss(key, at)
  decide(key, ARGV[at], 'dismissed')
  return at + 1
end
