/* libFuzzer's way in. FUZZ_TARGET names the target. Its seeds go to the folder FUZZ_CORPUS. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/frame_mutation.h"
#include "tests/fuzz/target.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t most_bytes);

static const struct target *chosen;

static void save_seed(struct slice seed) {
    static unsigned count;
    struct buffer path = {0};
    buffer_printf(&path, "%s/seed-%u", getenv("FUZZ_CORPUS"), count++);
    FILE *file = fopen(path.bytes, "w");
    if (!file || fwrite(seed.bytes, 1, seed.length, file) != seed.length || fclose(file))
        err(EXIT_FAILURE, "cannot write %s", path.bytes);
    if (!chosen->run(seed)) errx(EXIT_FAILURE, "the node does not take %s", path.bytes);
    buffer_free(&path);
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv) {
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i]->name) == 0) chosen = targets[i];
    if (!chosen) errx(EXIT_FAILURE, "set FUZZ_TARGET to a name in tests/fuzz/target.h");
    if (getenv("FUZZ_CORPUS")) chosen->sow(save_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    chosen->run((struct slice){(const char *)bytes, length});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t most_bytes, unsigned seed) {
    static struct buffer mutant;
    uint64_t random_state = seed;
    mutant.length = 0;
    if (seed % 2 ||
        !mutate_a_frame((struct slice){(const char *)bytes, length}, &random_state, &mutant) ||
        mutant.length > most_bytes)
        return LLVMFuzzerMutate(bytes, length, most_bytes);
    memcpy(bytes, mutant.bytes, mutant.length);
    return mutant.length;
}
