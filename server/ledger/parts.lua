-- The part of record.lua that says where a pool's totals came from, so that `assay audit` can hold
-- one node's journal to them. docs/auditing.md gives the fields.
--   segment NUMBER OLDEST AFTER    first: the call's segment, the journal's oldest, and the
--                                  sequence before the call's first frame
--   total PAIRS FIELD AMOUNT ...   as `add`, for a pool's totals
-- luacheck: globals operations last_steps, read globals cjson read plan writes refuse sum
-- luacheck: read globals cursor_field hash_list plan_pairs

local segment, oldest_segment, sequence_before

function operations.segment(_, at)
  segment, oldest_segment, sequence_before = unpack(ARGV, at, at + 2)
  return at + 3
end

local function stored_part(key, field)
  local text = read('HGET', key, field)
  local is_json, part = pcall(cjson.decode, text or '{}')
  if not is_json or type(part) ~= 'table' then
    refuse(key, field .. ' is damaged')
  end
  return part, text
end

local function add_to_part(key, part, name, amount)
  if amount ~= '0' then
    part[name] = sum(key, name, tostring(amount), part[name] or '0')
  end
end

-- Run once for each segment. Parts that no journal can be held to any more go into `rest`.
local function tidy_parts(key, totals_key, journal)
  local rest, was_stored = stored_part(key, 'rest')
  local earlier = was_stored and {} or read('HGETALL', totals_key)
  for i = 1, #earlier, 2 do
    rest[earlier[i]] = earlier[i + 1]:match('^%d+%.?%d*$')
  end
  for _, field in ipairs(read('HKEYS', key)) do
    local number = field:match('^' .. journal .. ':(%d+)$')
    if number and tonumber(number) < tonumber(oldest_segment) then
      for name, amount in pairs((stored_part(key, field))) do
        add_to_part(key, rest, name, amount)
      end
      plan(writes, 'HDEL', key, field)
    end
  end
  plan(writes, 'HSET', key, 'rest', cjson.encode(rest))
  plan(writes, 'HSETNX', key, 'since:' .. journal, sequence_before)
end

function operations.total(totals_key, at)
  local key, journal = totals_key:gsub('totals$', 'parts'), cursor_field:match('%x+$')
  local field = journal .. ':' .. segment
  local part, was_stored = stored_part(key, field)
  if not was_stored then
    tidy_parts(key, totals_key, journal)
  end
  for i = 1, tonumber(ARGV[at]) do
    add_to_part(key, part, ARGV[at + 2 * i - 1], ARGV[at + 2 * i])
  end
  plan(writes, 'HSET', key, field, cjson.encode(part))
  return operations.add(totals_key, at)
end

-- Notes how far each journal had got when a block took the open round.
last_steps[#last_steps + 1] = function()
  for _, round in ipairs(hash_list) do
    if round.emptied and round.total then
      local key = round.key:gsub('round$', 'parts')
      local marks = read('HGETALL', (round.key:gsub('round$', 'cursors')))
      read('HLEN', key)
      for i = 1, #marks, 2 do
        marks[i] = marks[i]:gsub('^cursor', 'round')
      end
      plan_pairs('HSET', key, marks)
    end
  end
end
