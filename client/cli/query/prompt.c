/* The prompt of the command query, with line editing and a history. */
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/print/output.h"
#include "client/cli/query/query.h"
#include "client/src/operations/statement.h"
#include "proto/base/text.h"

enum { HISTORY_ENTRIES = 1000 };

struct prompt {
    struct cli *cli;
    EditLine *editor;
    History *history;
    struct buffer history_path; /* empty if no file keeps the history */
    struct buffer typed;        /* the lines of a statement that has not ended */
    bool cancelled;
};

static struct prompt *prompt_of(EditLine *editor) {
    struct prompt *prompt;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static const char *prompt_text(EditLine *editor) {
    return prompt_of(editor)->typed.length ? "   ...> " : "zcache> ";
}

static unsigned char cancel_line(EditLine *editor, int key) {
    (void)key;
    prompt_of(editor)->cancelled = true;
    return CC_EOF;
}

/* Statements may hold customers' data, so only the owner may read the file. */
static bool make_private_file(const char *path) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0) return false;
    struct stat file;
    bool made =
        fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && fchmod(descriptor, 0600) == 0;
    close(descriptor);
    return made;
}

static void open_history(struct prompt *prompt) {
    HistEvent event;
    history(prompt->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(prompt->history, &event, H_SETUNIQUE, 1);

    struct buffer *path = &prompt->history_path;
    const char *chosen = getenv("ZCACHE_HISTORY"), *home = getenv("HOME");
    if (chosen || home)
        buffer_printf(path, "%s%s", chosen ? chosen : home, chosen ? "" : "/.zcache_history");
    *buffer_reserve(path, 1) = '\0';
    if (make_private_file(path->bytes))
        history(prompt->history, &event, H_LOAD, path->bytes);
    else
        path->length = 0;
}

static void remember_typed(struct prompt *prompt) {
    struct slice typed = text_trim(buffer_slice(&prompt->typed));
    char *entry = strndup(typed.bytes, typed.length);
    if (!entry) out_of_memory(typed.length);
    HistEvent event;
    history(prompt->history, &event, H_ENTER, entry);
    if (prompt->history_path.length)
        history(prompt->history, &event, H_SAVE, prompt->history_path.bytes);
    free(entry);
}

/* The editor draws on standard error if the results go to a file. */
static void open_editor(struct prompt *prompt) {
    setlocale(LC_CTYPE, "C.UTF-8");
    EditLine *editor = prompt->editor =
        el_init("zcache", stdin, prompt->cli->to_terminal ? stdout : stderr, stderr);
    prompt->history = history_init();
    if (!editor || !prompt->history) out_of_memory(KIB);
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, prompt->history);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);

    /* While a line is edited, Ctrl-C is a key: a signal could slip in between two reads. */
    el_set(editor, EL_SETTY, "-d", "-intr", NULL);
    /* The narrow form of this call leaks copies of its names. */
    el_wset(editor, EL_ADDFN, L"cancel-line", L"Forget the statement", cancel_line);
    el_set(editor, EL_BIND, "^C", "cancel-line", NULL);
}

/* Runs a lone line that has no semicolon, unless the node finds that it stops short. */
static bool run_if_complete(struct prompt *prompt, struct slice sql) {
    if (statement_find_end(sql).is_open) return false;
    struct slice rest = sql;
    if (statement_take_word(&rest, "EXPLAIN")) statement_take_word(&rest, "ANALYZE");
    if (statement_take_word(&rest, "DELETE")) {
        /* The next line might have narrowed it. */
        fputs("A DELETE runs once it ends with ;\n", stderr);
        return false;
    }

    zc_result result;
    zc_status status = query_start(prompt->cli, sql, &result);
    if (error_position(status) > sql.length) {
        zc_results_free(&result, 1);
        return false;
    }
    remember_typed(prompt);
    query_show(prompt->cli, sql, status, &result);
    output_end_answer(prompt->cli);
    return true;
}

static void take_line(struct prompt *prompt, struct slice line) {
    struct buffer *typed = &prompt->typed;
    bool is_first = typed->length == 0;
    buffer_append(typed, line);
    struct slice rest = statement_skip_blanks(buffer_slice(typed));
    if (statement_find_end(rest).length < rest.length) {
        remember_typed(prompt);
        rest = query_run_ended(prompt->cli, rest, &(enum exit_status){EXIT_DONE});
    } else if (is_first && rest.length && run_if_complete(prompt, text_trim(rest))) {
        rest.length = 0;
    }
    buffer_consume(typed, typed->length - rest.length);
}

static bool asks_to_leave(const struct prompt *prompt, const char *line) {
    struct slice word = text_trim((struct slice){line, strcspn(line, ";")});
    return !prompt->typed.length && (slice_is_word(word, "exit") || slice_is_word(word, "quit"));
}

enum exit_status query_prompt(struct cli *cli) {
    struct prompt prompt = {.cli = cli};
    open_editor(&prompt);
    open_history(&prompt);
    fputs("Type SQL. A statement of several lines ends with ;  Ctrl-D leaves.\n", stderr);
    while (!cli->write_errno) {
        prompt.cancelled = false;
        const char *line = el_gets(prompt.editor, &(int){0});
        if (prompt.cancelled) {
            fputs("^C\n", stderr);
            prompt.typed.length = 0;
        } else if (line && !asks_to_leave(&prompt, line)) {
            take_line(&prompt, slice_of(line));
        } else {
            if (!line) fputs("\n", stderr);
            break;
        }
    }
    el_end(prompt.editor);
    history_end(prompt.history);
    buffer_free(&prompt.history_path);
    buffer_free(&prompt.typed);
    return EXIT_DONE;
}
