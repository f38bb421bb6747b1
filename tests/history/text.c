/* Operations to and from the lines of a history file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/common.h"
#include "tests/history/history.h"

static const struct {
    const char *name;
    bool has_expected, has_value, has_result;
    const char *failure; /* the answer unless it `succeeded`; NULL if it cannot fail */
} kinds[] = {
    [HISTORY_GET] = {"get", .has_result = true, .failure = "nil"},
    [HISTORY_SET] = {"set", .has_value = true},
    [HISTORY_SET_IF_ABSENT] = {"set-if-absent", .has_value = true, .failure = "no"},
    [HISTORY_COMPARE_AND_SET] = {"compare-and-set", .has_expected = true, .has_value = true,
                                 .failure = "no"},
    [HISTORY_DELETE] = {"delete", .failure = "no"},
    [HISTORY_INCREMENT] = {"increment", .has_value = true, .has_result = true},
};

void history_print(const struct history_operation *operation, FILE *output) {
    enum history_kind kind = operation->kind;
    flockfile(output);
    fprintf(output, "%" PRIu64 " %" PRIu64 " client %" PRIu32 " key %" PRIu32 " %s",
            operation->start_us, operation->end_us, operation->client, operation->key,
            kinds[kind].name);
    if (kinds[kind].has_expected) fprintf(output, " %" PRId64, operation->expected);
    if (kinds[kind].has_value) fprintf(output, " %" PRId64, operation->value);

    if (operation->outcome != HISTORY_ANSWERED)
        fprintf(output, " -> %s\n",
                operation->outcome == HISTORY_NOT_APPLIED ? "not-applied" : "maybe");
    else if (kinds[kind].failure && !operation->succeeded)
        fprintf(output, " -> %s\n", kinds[kind].failure);
    else if (kinds[kind].has_result)
        fprintf(output, " -> %" PRId64 "\n", operation->result);
    else
        fputs(" -> yes\n", output);
    funlockfile(output);
}

static bool take_number(const char **text, int64_t *number) {
    const char *start = *text;
    *number = strtoll(start, (char **)text, 10);
    return *text != start;
}

static bool take_word(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, " \n");
    if (!word || length != strlen(word) || memcmp(start, word, length) != 0) return false;
    *text = start + length;
    return true;
}

static bool take_answer(const char **text, struct history_operation *operation) {
    if (take_word(text, "maybe"))
        operation->outcome = HISTORY_MAYBE_APPLIED;
    else if (take_word(text, "not-applied"))
        operation->outcome = HISTORY_NOT_APPLIED;
    else if (!take_word(text, kinds[operation->kind].failure))
        return operation->succeeded = kinds[operation->kind].has_result
                                          ? take_number(text, &operation->result)
                                          : take_word(text, "yes");
    return true;
}

bool history_parse(const char *line, struct history_operation *operation) {
    int64_t start_us, end_us, client, key;
    if (!take_number(&line, &start_us) || !take_number(&line, &end_us) || end_us < start_us ||
        !take_word(&line, "client") || !take_number(&line, &client) || !take_word(&line, "key") ||
        !take_number(&line, &key))
        return false;
    *operation = (struct history_operation){.start_us = (uint64_t)start_us,
                                            .end_us = (uint64_t)end_us,
                                            .client = (uint32_t)client,
                                            .key = (uint32_t)key};
    while (!take_word(&line, kinds[operation->kind].name))
        if (++operation->kind == COUNT_OF(kinds)) return false;
    if (kinds[operation->kind].has_expected && !take_number(&line, &operation->expected))
        return false;
    if (kinds[operation->kind].has_value && !take_number(&line, &operation->value)) return false;
    return take_word(&line, "->") && take_answer(&line, operation) && strcspn(line, "\n") == 0;
}
