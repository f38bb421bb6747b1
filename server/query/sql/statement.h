/* A parsed SQL statement, with its arguments filled in and its names resolved. It owns all that it
 * points to.
 *
 * While it runs, a row is an array of values: a slot for each field that the statement mentions,
 * and one for the key. A set of slots has a bit for each. */
#pragma once

#include "server/query/arena.h"
#include "server/query/error.h"
#include "server/query/path.h"

#define MAX_QUERY_BYTES (64 * KIB)
#define MAX_ARGUMENTS_BYTES (256 * KIB)

enum {
    MAX_FIELDS = JSON_MAX_PATHS,
    KEY_SLOT = MAX_FIELDS,
    ROW_SLOTS,
    MAX_COLUMNS = 64,
    MAX_SORT_TERMS = 16, /* in ORDER BY, and in GROUP BY */
    MAX_TERMS = MAX_COLUMNS + 2 * MAX_SORT_TERMS,
    MAX_NESTING = 32,
    MAX_TESTS = 200,
    MAX_LIST_VALUES = 2000,
};

#define NO_LIMIT ((uint64_t)INT64_MAX)

static inline uint64_t slot_bit(size_t slot) {
    return (uint64_t)1 << slot;
}

struct operand {
    bool is_constant;
    size_t slot;
    const struct path *path; /* NULL for a constant, the key and the whole document */
    struct value constant;
    struct value twin; /* see untyped.h */
};

struct value_list {
    const struct value *values; /* sorted */
    size_t count;
};

static inline const struct value *operand_value(const struct operand *operand,
                                                const struct value *row) {
    return operand->is_constant ? &operand->constant : &row[operand->slot];
}

static inline uint64_t operand_slots(const struct operand *operand) {
    return operand->is_constant ? 0 : slot_bit(operand->slot);
}

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_ANY = 7 };

/* Every NOT has been pushed down to the tests, so "unknown" acts as false everywhere. */
struct condition {
    enum condition_kind {
        CONDITION_ALL,
        CONDITION_ANY,
        TEST_COMPARE,
        TEST_IS, /* a comparison in which null is a value like any other */
        TEST_IN,
        TEST_LIKE,
        TEST_TRUTH,
    } kind;
    uint64_t slots; /* all that it reads */
    struct condition *first_part, *next;

    struct operand left, right; /* if just one is a constant, a comparison has it on the right */
    unsigned orders;            /* a comparison holds for these */
    bool is_negated;            /* for the other tests */
    struct slice escape;
    struct value_list list, twins;
};

/* True for a comparison that does not ask which side is less. */
static inline bool tests_equality(const struct condition *test) {
    return test->orders == ORDER_EQUAL || test->orders == (ORDER_LESS | ORDER_GREATER);
}

enum aggregate {
    AGGREGATE_NONE,
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_AVG,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
};

struct term {
    enum aggregate aggregate;
    bool is_distinct;
    struct operand operand; /* count(*) counts a constant */
    size_t group_key;       /* for a field in a statement with groups: which key it is */
    struct slice text;      /* as it was written */
};

struct sort_key {
    size_t term;
    bool is_descending;
};

struct statement {
    enum statement_kind {
        STATEMENT_SELECT,
        STATEMENT_DELETE,
        STATEMENT_CREATE_INDEX,
        STATEMENT_DROP_INDEX,
        STATEMENT_SHOW_INDEXES,
    } kind;
    enum { EXPLAIN_NOTHING, EXPLAIN_PLAN, EXPLAIN_ANALYZE } explain;
    struct slice text;
    struct slice cache;     /* SHOW INDEXES may leave it empty */
    bool tolerates_absence; /* IF EXISTS */

    struct path *fields[MAX_FIELDS]; /* NULL for the whole document */
    size_t field_count;
    struct condition *condition; /* NULL for none */
    size_t test_count;

    /* The columns, and then what is computed only to sort by. */
    struct term terms[MAX_TERMS];
    struct slice column_names[MAX_COLUMNS];
    size_t column_count, term_count;
    bool is_distinct;

    bool has_groups; /* with aggregates and no GROUP BY there is one */
    struct operand group_keys[MAX_SORT_TERMS];
    size_t group_key_count;

    struct sort_key sort_keys[2 * MAX_SORT_TERMS]; /* groups are sorted by their keys last */
    size_t sort_key_count;
    uint64_t offset, limit;

    struct arena arena;
};

/* These return NULL, with `error` set, for a text that is wrong. */
struct statement *statement_parse(struct slice text, const struct slice *arguments,
                                  size_t argument_count, struct query_error *error);
/* A SELECT of nothing, from the text that would follow its WHERE. */
struct statement *statement_parse_condition(struct slice text, struct query_error *error);

void statement_free(struct statement *statement);

/* Judges by the first word alone. */
bool statement_may_write(struct slice text);

/* As a query would write it. */
const char *statement_slot_name(const struct statement *statement, size_t slot);
