#include "server/ops/subcommands.h"

#include "server/ops/arguments.h"

void subcommand_run(struct execution *run, const struct subcommand *subcommands, size_t count,
                    const char *advice) {
    for (const struct subcommand *row = subcommands; row < subcommands + count; row++) {
        if (!slice_is_word(run->args[1], row->name)) continue;
        if (run->arg_count < row->min_words || run->arg_count > row->max_words)
            refuse_subcommand_arity(run, row->name);
        else
            row->run(run);
        return;
    }
    reply_error(run->reply, "ERR unknown subcommand '%.*s'%s", QUOTED(run->args[1]), advice);
}
