"""Uses redis-py's client-side cache at HOST PORT: prints a GET of each key that it is given."""

import sys

import redis
from redis.cache import CacheConfig

client = redis.Redis(sys.argv[1], int(sys.argv[2]), protocol=3, cache_config=CacheConfig())
for line in sys.stdin:
    print(client.get(line.strip()), flush=True)
