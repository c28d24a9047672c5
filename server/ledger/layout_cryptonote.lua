-- The keys of cryptonote-nodejs-pool, for layout.lua. All mining is of its kind `prop`.
-- luacheck: globals front_ends, read globals read plan writes hash_at credit raise

front_ends['cryptonote-nodejs-pool'] = function(coin)
  local IDLE_SECONDS = 15 * 24 * 3600
  local ADDRESSES_KEPT = 100
  local candidates, matured = coin .. 'blocks:candidates', coin .. 'blocks:matured'
  local front, addresses_seen = {rounds = {'scores:prop', 'shares_actual:prop'}}, {}

  -- The site lets these addresses change the miner's settings.
  local function keep_address(miner, address)
    local key = coin .. 'workers_ip:' .. miner
    local host = address:match('^%[(.*)%]') or '::ffff:' .. address:match('^[^:]*')
    if addresses_seen[key .. ' ' .. host] then
      return
    end
    addresses_seen[key .. ' ' .. host] = true
    if read('SISMEMBER', key, host) == 0 then
      local excess = read('SCARD', key) + 1 - ADDRESSES_KEPT
      if excess > 0 then
        plan(writes, 'SPOP', key, excess)
      end
      plan(writes, 'SADD', key, host)
    end
    plan(writes, 'EXPIRE', key, IDLE_SECONDS)
  end

  function front.count_stint(stint, add_rate)
    if stint.accepted == '0' then
      return
    end
    local rig = stint.miner .. '~' .. stint.worker
    local miner, worker = hash_at(coin .. 'workers:' .. stint.miner),
      hash_at(coin .. 'unique_workers:' .. rig)
    if #miner.fields == 0 then -- an expiry from the front end's own stratum would erase a balance
      plan(writes, 'PERSIST', miner.key)
      plan(writes, 'PERSIST', coin .. 'payments:' .. stint.miner)
    end
    add_rate(stint.work, stint.miner, ':prop')
    add_rate(stint.work, rig, ':prop')
    if not stint.is_listed then
      return
    end
    worker.lifetime = IDLE_SECONDS
    for _, account in ipairs({miner, worker}) do
      credit(account, 'hashes', stint.work)
      raise(account, 'lastShare', stint.seconds)
    end
    keep_address(stint.miner, stint.address)
  end

  function front.count_block(block, is_taken)
    if is_taken then
      raise(hash_at(coin .. 'stats'), 'lastBlockFoundprop', block.time)
    end
  end

  function front.round_value(work)
    return work
  end

  local function describe(block, totals, last_field)
    return string.format('prop:%s:%s:%d:%.0f:%s:%s', block.miner, block.id, block.time / 1000,
      block.difficulty, totals[2], last_field)
  end

  function front.entry(block, totals)
    return describe(block, totals, totals[1])
  end

  function front.is_listed(entry)
    return read('ZSCORE', candidates, entry)
  end

  function front.list(entry, height)
    read('ZCARD', candidates)
    plan(writes, 'ZADD', candidates, height, entry)
  end

  function front.unlist(entry)
    plan(writes, 'ZREM', candidates, entry)
  end

  -- An entry ends in 1 for an orphan, and otherwise in 0 and the reward.
  local function find_matured(block, ending)
    for _, entry in ipairs(read('ZRANGEBYSCORE', matured, block.height, block.height)) do
      if entry:match('^prop:[^:]*:(%x+):[^:]*:[^:]*:[^:]*:' .. ending) == block.id then
        return entry
      end
    end
  end

  function front.is_paid(block)
    return find_matured(block, '0:')
  end

  function front.is_orphan(block)
    return find_matured(block, '1$')
  end

  function front.set_orphan(block, totals)
    plan(writes, 'ZADD', matured, block.height, describe(block, totals, '1'))
  end

  function front.clear_orphan(block)
    local entry = front.is_orphan(block)
    if entry then
      plan(writes, 'ZREM', matured, entry)
    end
  end

  return front
end
