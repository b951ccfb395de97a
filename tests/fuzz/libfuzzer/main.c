/* libFuzzer's entry points, for the target that the linker names `fuzz_chosen`. */
#include "fuzz/libfuzzer/mutate.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* libFuzzer's own limit is on the wall clock, which a busy machine would turn into finds. */
#define HANG_CPU_SECONDS 5

extern const fuzz_target fuzz_chosen;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t room, unsigned seed);

static void end_hang(int signal_number)
{
    (void)signal_number;
    static const char MESSAGE[] = "broken property: the input hangs\n";
    (void)!write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    signal(SIGPROF, end_hang);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = HANG_CPU_SECONDS}, NULL);
    fuzz_chosen.run((fuzz_bytes){data, size});
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    fuzz_draft draft = {data, size, room, .random = seed};
    fuzz_mutate(&draft, fuzz_chosen.syntax, (fuzz_bytes){0});
    return draft.size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t room, unsigned seed)
{
    fuzz_draft draft = {out, 0, room, .random = seed};
    fuzz_replace(&draft, 0, 0, (fuzz_bytes){data, size});
    fuzz_mutate(&draft, fuzz_chosen.syntax, (fuzz_bytes){other, other_size});
    return draft.size;
}
