/* hiredis at HOST PORT: sends one pipeline, and prints each reply on a line. */
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTNEXTLINE(misc-no-recursion): hiredis bounds the depth
static void print_reply(const redisReply *reply) {
    if (reply->type == REDIS_REPLY_NIL) {
        printf("nil");
    } else if (reply->type == REDIS_REPLY_INTEGER) {
        printf("%lld", reply->integer);
    } else if (reply->type == REDIS_REPLY_ARRAY) {
        for (size_t i = 0; i < reply->elements; i++) {
            if (i) putchar(',');
            print_reply(reply->element[i]);
        }
    } else {
        fwrite(reply->str, 1, reply->len, stdout);
    }
}

int main(int count, char **words) {
    static const char *const commands[] = {
        "MGET bytes absent",      "MULTI",    "HSET user name Ada", "HINCRBY user visits 3", "EXEC",
        "HMGET user visits name", "GET user",
    };
    if (count != 3) return 2;
    redisContext *redis = redisConnect(words[1], (int)strtol(words[2], NULL, 10));
    if (!redis || redis->err) return 1;

    size_t command_count = sizeof commands / sizeof *commands;
    redisAppendCommand(redis, "SET bytes %b", "a\0b", (size_t)3);
    for (size_t i = 0; i < command_count; i++) redisAppendCommand(redis, commands[i]);
    void *reply;
    for (size_t i = 0; i <= command_count && redisGetReply(redis, &reply) == REDIS_OK; i++) {
        print_reply(reply);
        putchar('\n');
        freeReplyObject(reply);
    }
    int status = redis->err != 0;
    redisFree(redis);
    return status;
}
