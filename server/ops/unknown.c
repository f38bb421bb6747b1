/* The error for a command that has no row. It names a Redis type that zcache does not have. */
#include "server/ops/arguments.h"
#include "server/ops/run.h"

static const struct {
    const char *type, *commands;
} absent[] = {
    {"lists",
     "blmove blmpop blpop brpop brpoplpush lindex linsert llen lmove lmpop lpop lpos lpush "
     "lpushx lrange lrem lset ltrim rpop rpoplpush rpush rpushx"},
    {"sets", "sadd scard sdiff sdiffstore sinter sintercard sinterstore sismember smembers "
             "smismember smove spop srandmember srem sscan sunion sunionstore"},
    {"sorted sets", "bzmpop bzpopmax bzpopmin zadd zcard zcount zdiff zdiffstore zincrby zinter "
                    "zintercard zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember "
                    "zrange zrangebylex zrangebyscore zrangestore zrank zrem zremrangebylex "
                    "zremrangebyrank zremrangebyscore zrevrange zrevrangebylex zrevrangebyscore "
                    "zrevrank zscan zscore zunion zunionstore"},
    {"lists and sets", "sort sort_ro"},
    {"streams", "xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread "
                "xreadgroup xrevrange xsetid xtrim"},
    {"bitmaps", "bitcount bitfield bitfield_ro bitop bitpos getbit setbit"},
    {"geospatial indexes", "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember "
                           "georadiusbymember_ro geosearch geosearchstore"},
    {"HyperLogLogs", "pfadd pfcount pfmerge"},
};

static bool is_among(struct slice command, const char *names) {
    while (*names) {
        struct slice name = {names, (size_t)(strchrnul(names, ' ') - names)};
        if (word_is(command, name)) return true;
        names += name.length + (names[name.length] == ' ');
    }
    return false;
}

static const char *absent_type_of(struct slice command) {
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        if (is_among(command, absent[i].commands)) return absent[i].type;
    return NULL;
}

void ops_refuse_unknown(const struct request *request, struct reply *reply) {
    const char *type = absent_type_of(request->args[0]);
    if (type) {
        reply_error(
            reply,
            "ERR unknown command '%.*s': %s are not supported; zcache holds strings and hashes",
            QUOTED(request->args[0]), type);
        return;
    }
    enum { QUOTED_BYTES = 128 };
    struct buffer quoted = {0};
    for (size_t i = 1; i < request->arg_count && quoted.length < QUOTED_BYTES; i++) {
        struct slice word = {request->args[i].bytes,
                             MIN(request->args[i].length, QUOTED_BYTES - quoted.length)};
        buffer_printf(&quoted, "'%.*s' ", QUOTED(word));
    }
    reply_error(reply, "ERR unknown command '%.*s', with args beginning with: %s",
                QUOTED(request->args[0]), quoted.length ? quoted.bytes : "");
    buffer_free(&quoted);
}
