/* Checks the history on standard input. Exits with 0 if it is linearizable, 1 if it is not or the
 * check gave up, and 2 if a line cannot be read. */
#include <stdlib.h>

#include "proto/base/buffer.h"
#include "tests/history/history.h"

int main(void) {
    struct buffer operations = {0};
    size_t count = 0;
    for (char line[256]; fgets(line, sizeof line, stdin); count++) {
        if (history_parse(line, buffer_extend(&operations, sizeof(struct history_operation))))
            continue;
        fprintf(stderr, "line %zu is not an operation: %s", count + 1, line);
        buffer_free(&operations);
        return 2;
    }
    bool good = history_check((void *)operations.bytes, count, stdout) == HISTORY_LINEARIZABLE;
    if (good) printf("%zu operations are linearizable\n", count);
    buffer_free(&operations);
    return good ? 0 : 1;
}
