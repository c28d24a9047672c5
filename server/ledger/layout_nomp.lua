-- The keys of NOMP, for layout.lua.
-- luacheck: globals front_ends, read globals read plan writes hash_at credit

function front_ends.nomp(coin)
  local pending, orphaned, kicked = coin .. 'blocksPending', coin .. 'blocksOrphaned',
    coin .. 'blocksKicked'
  local front, stats = {rounds = {'shares'}}, hash_at(coin .. 'stats')

  function front.count_stint(stint, add_rate)
    local name = stint.worker == 'default' and stint.miner or stint.miner .. '.' .. stint.worker
    if stint.accepted ~= '0' then
      credit(stats, 'validShares', stint.accepted)
      add_rate(stint.work, name, '')
    end
    if stint.rejected ~= '0' then
      credit(stats, 'invalidShares', stint.rejected)
    end
    if stint.rejected_work ~= '0' then
      add_rate('-' .. stint.rejected_work, name, '')
    end
  end

  function front.count_block(_, is_taken)
    credit(stats, is_taken and 'validBlocks' or 'invalidBlocks', '1')
  end

  -- The payer gives an orphan's round back with HINCRBY, which takes some values and refuses
  -- others. With a point in each it takes none, and giving all of them back is left to us.
  function front.round_value(work)
    return work:find('.', 1, true) and work or work .. '.0'
  end

  function front.entry(block)
    return block.id .. ':' .. block.transaction .. ':' .. block.height
  end

  function front.is_listed(entry)
    return read('SISMEMBER', pending, entry) == 1
  end

  function front.list(entry)
    read('SCARD', pending)
    plan(writes, 'SADD', pending, entry)
  end

  function front.unlist(entry)
    plan(writes, 'SREM', pending, entry)
  end

  function front.is_paid(block)
    return read('SISMEMBER', coin .. 'blocksConfirmed', front.entry(block)) == 1
  end

  function front.is_orphan(block)
    local entry = front.entry(block)
    return read('SISMEMBER', orphaned, entry) + read('SISMEMBER', kicked, entry) > 0
  end

  function front.set_orphan(block)
    plan(writes, 'SADD', orphaned, front.entry(block))
  end

  function front.clear_orphan(block)
    if front.is_orphan(block) then
      plan(writes, 'SREM', orphaned, front.entry(block))
      plan(writes, 'SREM', kicked, front.entry(block))
    end
  end

  return front
end
