-- The part of record.lua that writes a front end's keys. Each key given is a pool's open round.
--   layout NAME COIN NOW_MILLISECONDS   before the pool's other operations
--   stint MINER WORKER ADDRESS LAST_MILLISECONDS ACCEPTED WORK REJECTED REJECTED_WORK
--                                       after the worker's `account`
--
-- The front ends' payers mishandle rivals and orphans. So a closed round stays in a key of ours
-- until it is settled, and the payer gets a copy of it with one block at a time.
-- luacheck: globals operations last_steps layout_books, read globals read plan writes plan_pairs
-- luacheck: read globals hash_at credit empty each_miner total_of round_of height_for hold_in_book
-- luacheck: read globals reassign close_round prefix_of stored_block is_in_chain new_cursor
-- luacheck: read globals unlisted

local RATES_KEPT, RATES_KEPT_SECONDS = 1000000, 3600
local OWN_ROUND_KEPT_SECONDS = 30 * 24 * 3600
local SHOWN_WORKER_MAX = 32
local CHANGEABLE_MILLISECONDS = 600 * 1000 -- a payer may be at work on an older block

-- Each makes, for a key prefix, a table with these members:
--   rounds                          the starts of its rounds' keys
--   round_value(work)               as a closed round holds it
--   count_stint(stint, add_rate)    count_block(block, is_taken)
--   entry(block, totals)            the block as the payer's list has it
--   is_listed(entry)                list(entry, height)             unlist(entry)
--   is_orphan(block)                set_orphan(block, totals)       clear_orphan(block)
--   is_paid(block)
local front_ends = {}

-- #include "server/ledger/layout_cryptonote.lua"
-- #include "server/ledger/layout_nomp.lua"

local function payers_round(column, height)
  return hash_at(column.payers .. height)
end

-- What the payer has at a held height: the `entry` in its list, and its `block` until it is paid;
-- then `is_paid`. One that it dropped as an orphan leaves the round with us.
local function handover_at(book, height)
  if not book.handovers[height] then
    local key = book.prefix .. height
    local id, entry, is_paid = unpack(read('HMGET', key, 'id', 'entry', 'paid'))
    local handover = {key = key, height = height, is_paid = is_paid}
    local block = id and stored_block(book.key, id)
    if block and not block.transaction then -- someone has deleted its record
      handover.is_paid = true
    elseif block and book.front.is_listed(entry) then
      -- A payer that had read an earlier entry may since have paid that, or deleted the round.
      handover.is_paid = book.front.is_paid(block)
      handover.block, handover.entry = not handover.is_paid and block or nil, entry
    elseif block then
      handover.is_paid = not book.front.is_orphan(block)
    end
    book.handovers[height], book.handovers[#book.handovers + 1] = handover, handover
  end
  return book.handovers[height]
end

local function takes_work(book, height)
  local handover = handover_at(book, height)
  local takes = not handover.is_paid
    and (not handover.entry or book.now - handover.block.time < CHANGEABLE_MILLISECONDS)
  handover.has_changed = handover.has_changed or takes
  return takes
end

-- The confirmed block, else a pending one: for preference the one that the payer has.
local function choose_block(blocks, listed)
  local chosen
  for _, block in ipairs(blocks) do
    if block.state == 'confirmed' then
      return not block.hold and block or nil
    elseif is_in_chain(block) and not block.hold
      and (not chosen or listed and listed.id == block.id) then
      chosen = block
    end
  end
  return chosen
end

local function count_block(front, block, old)
  local was_known = old.state and old.state ~= 'unknown'
  if block.state ~= 'unknown' and (not was_known or old.state == 'refused' and is_in_chain(block))
  then
    front.count_block(block, block.state ~= 'refused')
  end
end

-- Returns whether the front end has a round at the block's height. It has none for a block from
-- before the layout was set.
local function revise_layout(book, news)
  local block, height = news.block, news.block.height
  local closes = news.closes and news.in_layout
  local has_round = closes or read('ZSCORE', book.held, height)
  if has_round or news.in_layout and block.state == 'refused' then
    count_block(book.front, block, news.old)
  end
  if not has_round then
    return false
  elseif closes then
    close_round(book.key, book, height)
  end
  hold_in_book(book, height, news.held)
  local handover = handover_at(book, height)
  if news.gives_back and not handover.is_paid then
    reassign(book, height, height_for(book, height))
  end
  handover.block = not handover.is_paid and choose_block(news.blocks, handover.block) or nil
  handover.news, handover.has_changed = news, true
  return true
end

local function totals_at(book, height)
  local totals = {}
  for i, column in ipairs(book.columns) do
    totals[i] = total_of(round_of(column, height))
  end
  return totals
end

-- A payer pays no one for an empty round, so that one goes to the finder.
local function hand_over(book, block)
  local front, totals = book.front, totals_at(book, block.height)
  for i, column in ipairs(book.columns) do
    local copy = payers_round(column, block.height)
    local function copy_work(miner, work)
      credit(copy, miner, front.round_value(work))
    end
    empty(copy)
    each_miner(round_of(column, block.height), copy_work)
    if totals[i] == '0' then
      totals[i] = '1'
      copy_work(block.miner, '1')
    end
  end
  local entry = front.entry(block, totals)
  front.clear_orphan(block)
  front.list(entry, block.height)
  return entry
end

local function plan_handover(book, handover)
  local front, news, height = book.front, handover.news, handover.height
  if handover.entry then
    front.unlist(handover.entry)
  end
  plan(writes, 'DEL', handover.key)
  local entry = handover.block and hand_over(book, handover.block)
  if news and news.block.state == 'orphaned' and not handover.is_paid
    and not front.is_orphan(news.block) then
    front.set_orphan(news.block, totals_at(book, height))
  end
  if news and not news.held then
    if not news.gives_back then -- the payer has its copy, and will not delete the pool's own
      hash_at(book.key .. ':' .. height).lifetime = OWN_ROUND_KEPT_SECONDS
    end
    for _, column in ipairs(book.columns) do
      empty(round_of(column, height))
      if news.gives_back then -- not sooner: a payer that has read the entry needs the round
        empty(payers_round(column, height))
      end
    end
  elseif entry then
    plan(writes, 'HSET', handover.key, 'id', handover.block.id, 'entry', entry)
  elseif handover.is_paid then
    plan(writes, 'HSET', handover.key, 'paid', 1)
  end
end

local function finish_layout(book)
  for _, handover in ipairs(book.handovers) do
    if handover.has_changed then
      plan_handover(book, handover)
    end
  end
  if #book.rates > 0 then
    read('ZCARD', book.rates_key)
    plan(writes, 'ZREMRANGEBYSCORE', book.rates_key, '-inf', book.oldest_rate)
    plan_pairs('ZADD', book.rates_key, book.rates)
    plan(writes, 'ZREMRANGEBYRANK', book.rates_key, 0, -RATES_KEPT - 1)
  end
end

function operations.layout(key, at)
  local coin, now, prefix = ARGV[at + 1] .. ':', ARGV[at + 2], prefix_of(key) .. 'layout:'
  local book = {key = key, prefix = prefix, held = prefix .. 'rounds', columns = {}, now = now,
                front = front_ends[ARGV[at]](coin), handovers = {}, rates = {},
                rates_key = coin .. 'hashrate',
                oldest_rate = math.floor(now / 1000) - RATES_KEPT_SECONDS}
  for i, name in ipairs(book.front.rounds) do
    book.columns[i] = {open = coin .. name .. ':roundCurrent', payers = coin .. name .. ':round',
                       closed = prefix .. name .. ':'}
  end
  function book.takes(height)
    return takes_work(book, height)
  end
  function book.revise(news)
    return revise_layout(book, news)
  end
  layout_books[key] = book
  last_steps[#last_steps + 1] = function() finish_layout(book) end
  return at + 3
end

function operations.stint(key, at)
  local book, stint = layout_books[key], {}
  stint.miner, stint.worker, stint.address, stint.milliseconds, stint.accepted, stint.work,
    stint.rejected, stint.rejected_work = unpack(ARGV, at, at + 7)
  stint.seconds = string.format('%d', stint.milliseconds / 1000)
  local miner = prefix_of(key) .. stint.miner
  stint.is_listed = not unlisted[miner]
  if unlisted[miner .. ':' .. stint.worker] then
    stint.worker, stint.rejected_work = 'default', '0'
  end
  -- The front ends split names at : and ~, and put them in their pages as they are.
  stint.worker = stint.worker:gsub('%%..', '_'):gsub('[.@]', '_'):sub(1, SHOWN_WORKER_MAX)
  book.front.count_stint(stint, function(work, name, ending)
    local rates = book.rates
    if tonumber(stint.seconds) > book.oldest_rate then
      -- No reader uses the time in a member, so more goes there to keep equal ones apart.
      rates[#rates + 1] = stint.seconds
      rates[#rates + 1] = string.format('%s:%s:%s-%s-%s-%d%s', work, name, stint.milliseconds,
        KEYS[1]:match('%d+$'), new_cursor, #rates, ending)
    end
  end)
  return at + 8
end
