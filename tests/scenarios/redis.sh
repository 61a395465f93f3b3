#!/bin/sh
# redis-server, which brings jemalloc, serves a benchmark while a forked child saves the database.
set -eu
ask() { redis-cli -s redis.sock "$@"; }

./checked redis-server --port 0 --unixsocket redis.sock --save '' --logfile redis.log &
until ask ping 2>/dev/null; do
	kill -0 $!
	sleep 0.05
done
redis-benchmark -s redis.sock -q -n 20000 -P 10 -r 5000 -d 500 -t set >/dev/null
ask bgsave
redis-benchmark -s redis.sock -q -n 5000 -P 10 -r 5000 -t get,lpush,hset,zadd >/dev/null
until ask info persistence | grep -q '^rdb_bgsave_in_progress:0'; do sleep 0.05; done
ask info persistence | grep '^rdb_last_bgsave_status'
ask llen mylist
ask info memory | awk -F: '/^mem_allocator/; /^allocator_allocated/ { print "counted", ($2 + 0 > 2000000) }'
ask shutdown nosave
wait $!
redis-check-rdb dump.rdb | grep -o 'RDB looks OK'
