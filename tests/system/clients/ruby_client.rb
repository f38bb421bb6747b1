# redis-rb at HOST PORT. Prints what it reads, as JSON.
require "json"
require "redis"

def connect
  Redis.new(host: ARGV[0], port: Integer(ARGV[1]), timeout: 20)
end

redis = connect
seen = {}
redis.set("name", "Zoë", px: 60_000, nx: true)
seen[:strings] = redis.mget("name", "absent")
seen[:pipelined] = redis.pipelined { |pipe| 3.times { pipe.incr("hits") } }
seen[:multi] = redis.multi do |multi|
  multi.hset("user", "name", "Ada", "visits", 1)
  multi.hincrby("user", "visits", 2)
end
seen[:hash] = redis.hgetall("user")
redis.watch("hits") do
  connect.incr("hits")
  seen[:overtaken] = redis.multi { |multi| multi.set("hits", 0) }
end
seen[:keys] = redis.scan_each.to_a.uniq.sort
redis.subscribe("news") do |on|
  on.subscribe { connect.publish("news", "hello") }
  on.message do |_channel, text|
    seen[:message] = text
    redis.unsubscribe
  end
end
puts JSON.generate(seen)
