#include "server/query/accumulator.h"

#include <math.h>

#include "server/query/number.h"

enum { ADDITIONS_PER_WORK = 96, COMPARISONS_PER_WORK = 8 };

static bool adds_up(enum aggregate aggregate) {
    return aggregate == AGGREGATE_SUM || aggregate == AGGREGATE_AVG;
}

/* Knuth's two-sum: `lost` gains exactly what the rounding dropped. */
static inline void add_real(struct total *total, double real) {
    double sum = total->reals + real, added = sum - total->reals;
    total->lost += (total->reals - (sum - added)) + (real - added);
    total->reals = sum;
    total->has_real = true;
}

static void add(struct total *total, const struct value *value) {
    struct value number = kind_is_text(value->kind) ? number_of_text(value->text) : *value;
    if (number.kind == VALUE_REAL)
        add_real(total, number.real);
    else
        total->integers += number.integer;
}

void accumulate(struct accumulator *accumulator, enum aggregate aggregate,
                const struct value *value, struct progress *progress) {
    if (value->kind == VALUE_NULL) return;
    accumulator->count++;
    if (adds_up(aggregate)) {
        add(&accumulator->total, value);
    } else if (aggregate != AGGREGATE_COUNT) {
        const struct value *extreme = accumulator->extreme.values;
        if (!extreme || value_compare(value, extreme) == (aggregate == AGGREGATE_MIN ? -1 : 1))
            tuple_keep(&accumulator->extreme, value, 1, progress);
    }
}

/* A chunk of cells of up to 4 bytes cannot overflow 64 bits. */
static inline int64_t sum_narrow(size_t width, const struct column_chunk *chunk,
                                 const struct mask *rows, size_t count) {
    int64_t sum = 0;
    if (count == CHUNK_ROWS)
        for (size_t row = 0; row < CHUNK_ROWS; row++) sum += cell_of_width(chunk, width, row);
    else
        MASK_EACH (row, rows) sum += cell_of_width(chunk, width, row);
    return sum;
}

static wide_integer sum_integers(const struct column_chunk *chunk, const struct mask *rows,
                                 size_t count) {
    if (chunk->width == 1) return sum_narrow(1, chunk, rows, count);
    if (chunk->width == 2) return sum_narrow(2, chunk, rows, count);
    if (chunk->width == 4) return sum_narrow(4, chunk, rows, count);
    wide_integer sum = 0;
    MASK_EACH (row, rows) sum += chunk->cells.of_8[row];
    return sum;
}

static void add_reals(struct total *total, const struct column_chunk *chunk,
                      const struct mask *rows) {
    struct total local = *total; /* which can stay in registers */
    MASK_EACH (row, rows) add_real(&local, chunk_cell(chunk, row).real);
    *total = local;
}

/* For rows of one kind. False if no tight loop does the job. */
static bool accumulate_alike(struct accumulator *accumulator, enum aggregate aggregate,
                             const struct column_chunk *chunk, enum value_kind kind,
                             const struct mask *rows, size_t count) {
    if (adds_up(aggregate) && kind_is_integer(kind))
        accumulator->total.integers += sum_integers(chunk, rows, count);
    else if (adds_up(aggregate) && kind == VALUE_REAL)
        add_reals(&accumulator->total, chunk, rows);
    else
        return aggregate == AGGREGATE_COUNT;
    return true;
}

static void accumulate_constant(struct accumulator *accumulator, const struct term *term,
                                size_t count, struct progress *progress) {
    const struct value *constant = &term->operand.constant;
    if (term->aggregate == AGGREGATE_COUNT) {
        accumulator->count += constant->kind == VALUE_NULL ? 0 : count;
        return;
    }
    progress->work += count / COMPARISONS_PER_WORK;
    while (count--) accumulate(accumulator, term->aggregate, constant, progress);
}

void accumulate_chunk(struct accumulator *accumulator, const struct term *term,
                      const struct chunk_view *view, const struct mask *rows,
                      struct progress *progress) {
    if (term->operand.is_constant) {
        accumulate_constant(accumulator, term, mask_count(rows), progress);
        return;
    }
    const struct column_chunk *chunk = view->columns[term->operand.slot];
    for (enum value_kind kind = VALUE_INTEGER; kind <= VALUE_JSON; kind++) {
        if (chunk->counts[kind] == 0) continue;
        struct mask alike = mask_of_kind(rows, chunk, kind);
        size_t count = mask_count(&alike);
        if (accumulate_alike(accumulator, term->aggregate, chunk, kind, &alike, count)) {
            accumulator->count += count;
            progress->work += 4 + count / ADDITIONS_PER_WORK;
            continue;
        }
        progress->work += count / COMPARISONS_PER_WORK;
        MASK_EACH (row, &alike) {
            struct value value = indexes_value(view->indexes, chunk, row);
            accumulate(accumulator, term->aggregate, &value, progress);
        }
    }
}

static struct value real_total(struct total total, uint64_t divisor) {
    double rounded = (double)total.integers;
    add_real(&total, rounded);
    add_real(&total, (double)(total.integers - (wide_integer)rounded));
    double sum = isfinite(total.lost) ? total.reals + total.lost : total.reals;
    if (isnan(sum)) return (struct value){0};
    return (struct value){.kind = VALUE_REAL, .real = sum / (double)divisor};
}

struct value accumulator_result(const struct accumulator *accumulator, enum aggregate aggregate,
                                struct progress *progress) {
    const struct total *total = &accumulator->total;
    if (aggregate == AGGREGATE_COUNT)
        return (struct value){.kind = VALUE_INTEGER, .integer = (int64_t)accumulator->count};
    if (accumulator->count == 0) return (struct value){0};
    if (!adds_up(aggregate)) return *accumulator->extreme.values;
    if (aggregate == AGGREGATE_AVG) return real_total(*total, accumulator->count);
    if (total->has_real) return real_total(*total, 1);
    if (total->integers < INT64_MIN || total->integers > INT64_MAX)
        query_fail(&progress->error, "integer overflow: a sum does not fit in 64 bits");
    return (struct value){.kind = VALUE_INTEGER, .integer = (int64_t)total->integers};
}
