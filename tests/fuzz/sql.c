/* A statement, and its arguments after a zero byte each. The cache `i` has indexes; `c` has none.
 */
#include "proto/json/json.h"
#include "tests/fuzz/host.h"

enum { MOST_WORDS = 8 };

#define ENTRIES                                                                        \
    "MSET a '{\"n\":1,\"t\":\"South\",\"o\":{\"l\":[1,null,\"x\"]}}' b '{\"n\":-2.5}'" \
    " c '{\"n\":9223372036854775807,\"t\":\"\\u00e9%\"}' d '[true]' e broken\n"        \
    "HSET h n 007 t 12.50\n"

static const char setup[] =
    "ZC.CACHE CREATE c\nSELECT c\n" ENTRIES "ZC.CACHE CREATE i\nSELECT i\n" ENTRIES
    "ZC.QUERY 'CREATE INDEX ON i (n, t, o.l[0])'\n";

static const char *const statements[] = {
    "SELECT * FROM c",
    "SELECT DISTINCT t AS x, o.l[2], _key FROM i ORDER BY x DESC, 2 LIMIT 3 OFFSET 1",
    "SELECT t, count(*), avg(n), min(DISTINCT n), max(t) FROM i GROUP BY t ORDER BY count(*)",
    "SELECT sum(n) FROM c WHERE n BETWEEN -1.5e3 AND 12 OR NOT (t IS NOT NULL AND o)",
    "SELECT `n`, \"t\" FROM i WHERE t NOT LIKE '_o%!%' ESCAPE '!' AND n NOT IN (1, 'it''s', NULL)",
    "EXPLAIN ANALYZE SELECT _value FROM i WHERE n <> TRUE AND _key >= 'b'",
    "DELETE FROM i WHERE n < 2",
    "CREATE INDEX IF NOT EXISTS ON c (o.l, n)",
    "DROP INDEX IF EXISTS ON i (t)",
    "SHOW INDEXES ON i",
};

static struct buffer command_of(struct slice input) {
    struct slice words[MOST_WORDS] = {SLICE("ZC.QUERY")};
    size_t count = 1;
    for (const char *end; count < MOST_WORDS - 1 && (end = memchr(input.bytes, 0, input.length));) {
        words[count] = (struct slice){input.bytes, (size_t)(end - input.bytes)};
        input = slice_after(input, words[count++].length + 1);
    }
    words[count++] = input;
    struct buffer command = {0};
    append_command(&command, words, count);
    return command;
}

/* An error is one line, and anything else is JSON. */
static bool check_reply(struct slice reply) {
    assert(reply.bytes);
    const char *line_end = memchr(reply.bytes, '\n', reply.length);
    assert(line_end);
    struct slice rest = slice_after(reply, (size_t)(line_end + 1 - reply.bytes));
    bool is_error = reply.bytes[0] == '-';
    struct json_value *page = json_parse(rest);
    assert(is_error ? rest.length == 0 : page != NULL);
    json_free(page);
    return !is_error;
}

static bool run(struct slice input) {
    struct rig rig = host_open(host_config());
    bool is_set_up = host_perform(&rig, setup);
    assert(is_set_up);
    struct client client = client_open(&rig);
    struct buffer command = command_of(input);
    client_send(&client, buffer_slice(&command));
    bool is_good = check_reply(buffer_slice(&client.received));
    buffer_free(&command);
    client_close(&client);
    host_close(&rig);
    return is_good;
}

static void sow(seed_taker *take) {
    for (size_t i = 0; i < COUNT_OF(statements); i++) take(slice_of(statements[i]));
    take(SLICE("SELECT n FROM i WHERE t LIKE ? OR n IN (?, ?)\0S%\0\"12\"\0-2.5"));
}

const struct target sql_target = {"sql", run, sow};
