/* The commands on one entry: get, set and incr. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/data/hash_json.h"
#include "client/cli/input.h"
#include "client/cli/print/output.h"
#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "proto/base/units.h"

static zc_bytes key_of(const struct cli *cli) {
    return zc_text(cli->words[0]);
}

/* Writes {"key": KEY, "member": and leaves the member's value and the end to the caller. */
static struct json_writer *begin_answer(const struct cli *cli, const char *member) {
    json_begin_object(cli->json);
    json_bytes(json_key(cli->json, "key"), key_of(cli));
    return json_key(cli->json, member);
}

static enum exit_status fail_absent(struct cli *cli, const char *why) {
    if (cli->json) return EXIT_ABSENT;
    return fail(cli, EXIT_ABSENT, "%s: \"%s\"", why, text_excerpt(slice_of(cli->words[0])).text);
}

/* Reads a string or a hash. Another client may change the key's type between two tries. */
static zc_status get_any(struct cli *cli, zc_result *result) {
    enum { MAX_TRIES = 8 };
    for (int tries = 1;; tries++) {
        zc_op op = {.kind = tries % 2 ? ZC_GET : ZC_GET_FIELDS, .key = key_of(cli)};
        zc_status status = zc_run(cli->client, &op, result);
        if (status != ZC_REFUSED || tries == MAX_TRIES ||
            !slice_starts_with(slice_of_bytes(result->bytes), SLICE("WRONGTYPE")))
            return status;
        zc_results_free(result, 1);
    }
}

static void print_hash(struct cli *cli, const zc_result *hash) {
    if (cli->json) {
        json_hash(begin_answer(cli, "fields"), hash);
        json_end_object(cli->json);
        return;
    }
    /* Escaped in a pipe too, or a value could pass for several fields. */
    for (size_t i = 0; i < hash->item_count; i++) {
        text_append_escaped(&cli->out, slice_of_bytes(hash->items[i].bytes));
        buffer_append(&cli->out, i % 2 ? SLICE("\n") : SLICE("\t"));
    }
}

enum exit_status run_get(struct cli *cli) {
    zc_result value;
    zc_status status = get_any(cli, &value);
    if (status != ZC_OK && status != ZC_NOT_FOUND) {
        zc_results_free(&value, 1);
        return fail_call(cli, status);
    }
    if (value.item_count) {
        print_hash(cli, &value);
    } else if (cli->json) {
        begin_answer(cli, "value");
        if (status == ZC_OK)
            json_bytes(cli->json, value.bytes);
        else
            json_null(cli->json);
        json_end_object(cli->json);
    } else if (status == ZC_OK) {
        output_bytes(cli, value.bytes);
        if (cli->to_terminal) buffer_append(&cli->out, SLICE("\n"));
    }
    zc_results_free(&value, 1);
    return status == ZC_OK ? EXIT_DONE : fail_absent(cli, "no such key");
}

struct condition {
    enum option_id option;
    zc_kind kind;
    const char *when_unmet;
};

static const struct condition conditions[] = {
    {OPTION_IF_ABSENT, ZC_SET_IF_ABSENT, "not stored, since the key exists"},
    {OPTION_IF_PRESENT, ZC_SET_IF_PRESENT, "not stored, since there is no such key"},
    {OPTION_IF_EQUAL, ZC_SET_IF_EQUAL, "not stored, since the key does not hold that value"},
};

static enum exit_status store(struct cli *cli, const struct condition *condition, zc_bytes value) {
    const char *expected = cli->options[OPTION_IF_EQUAL].text;
    zc_op op = {.kind = condition ? condition->kind : ZC_SET,
                .key = key_of(cli),
                .value = value,
                .expected = zc_text(expected ? expected : ""),
                .ttl_ms = cli->options[OPTION_TTL].number};
    zc_status status = zc_run(cli->client, &op, NULL);
    bool unmet = condition && status == ZC_UNMET;
    if (status != ZC_OK && !unmet) return fail_call(cli, status);

    if (cli->json) {
        json_bool(begin_answer(cli, "stored"), !unmet);
        json_end_object(cli->json);
    } else if (!unmet) {
        buffer_append(&cli->out, SLICE("OK\n"));
    }
    return unmet ? fail_absent(cli, condition->when_unmet) : EXIT_DONE;
}

static enum exit_status store_input(struct cli *cli, const struct condition *condition) {
    struct buffer value = {0};
    int error = input_read_all(STDIN_FILENO, MAX_VALUE_BYTES, &value);
    enum exit_status status;
    if (error == EFBIG)
        status = fail(cli, EXIT_WRONG_USE, "standard input holds more than %s, the largest value",
                      units_format_size(MAX_VALUE_BYTES).text);
    else if (error)
        status = fail(cli, EXIT_WRONG_USE, "cannot read standard input: %s", strerror(error));
    else
        status = store(cli, condition, (zc_bytes){value.bytes, value.length});
    buffer_free(&value);
    return status;
}

/* A terminal or /dev/null there means that the value was forgotten. */
static bool input_is_redirected(void) {
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
}

enum exit_status run_set(struct cli *cli) {
    const struct condition *condition = NULL;
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (!cli->options[conditions[i].option].given) continue;
        if (condition)
            return fail(cli, EXIT_WRONG_USE,
                        "give only one of --if-absent, --if-present and --if-equal");
        condition = &conditions[i];
    }
    if (cli->word_count == 2 && cli->words[1] != cli->stdin_dash)
        return store(cli, condition, zc_text(cli->words[1]));
    if (cli->word_count == 1 && !input_is_redirected())
        return fail(cli, EXIT_WRONG_USE,
                    "the value is missing; write zcache set KEY VALUE, or - for standard input");
    return store_input(cli, condition);
}

enum exit_status run_incr(struct cli *cli) {
    const char *text = cli->word_count == 2 ? cli->words[1] : "1";
    char *end;
    errno = 0;
    int64_t amount = strtoll(text, &end, 10), sum;
    if (errno || end == text || *end)
        return fail(cli, EXIT_WRONG_USE, "\"%s\" is not a 64-bit whole number, such as 5 or -5",
                    text_excerpt(slice_of(text)).text);

    zc_status status = zc_increment(cli->client, key_of(cli), amount, &sum);
    if (status != ZC_OK) return fail_call(cli, status);
    if (cli->json) {
        json_integer(begin_answer(cli, "value"), sum);
        json_end_object(cli->json);
    } else {
        buffer_printf(&cli->out, "%" PRId64 "\n", sum);
    }
    return EXIT_DONE;
}
