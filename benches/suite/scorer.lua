-- What a team would run in Redis in kehai's place: the six features and a logistic score.
-- KEYS: the user's sorted set (members "time page", scored by time), and the hash of page weights.
-- Page 0 is a conversion. ARGV: the time in seconds, and the user's id.
local now = tonumber(ARGV[1])
local members = redis.call('ZRANGE', KEYS[1], '-inf', now, 'BYSCORE')
local since = tonumber(string.sub(members[#members], 1, 10)) - 7 * 86400
local pages, listed = {}, {}
local views, dwell, orders, ordered_at, before = 0, 0, 0, 0, 0
for _, member in ipairs(members) do
  local time, page = tonumber(string.sub(member, 1, 10)), string.sub(member, 12)
  if page == '0' then
    orders, ordered_at = orders + 1, time
  elseif time > since then
    views = views + 1
    dwell = dwell + (time - before <= 1800 and time - before or 0)
    before = time
    if not listed[page] then
      listed[page] = true
      pages[#pages + 1] = page
    end
  end
end

local logit, depth = -4, 0
for _, row in ipairs(#pages > 0 and redis.call('HMGET', KEYS[2], unpack(pages)) or {}) do
  depth = math.max(depth, string.byte(row) - 48)
  logit = logit + tonumber(string.sub(row, 3))
end
local days = orders > 0 and (now - ordered_at) / 86400 or 365
logit = logit + views / 20 + depth / 10 + dwell / 6000 + orders / 2 - days / 400
local probability = 1 / (1 + math.exp(-logit))
return '{"user_id":"' .. ARGV[2] .. '","status":"ok","probability":' .. probability
  .. ',"segments":[' .. (probability > 0.05 and '"hot"' or '') .. ']}'
