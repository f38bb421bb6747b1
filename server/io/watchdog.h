/* Interrupts a script at its deadline, with SIGALRM, so that Lua need not count instructions.
 *
 * The timer is left running when a script ends. So a stream of short scripts costs one system call
 * and one signal in each --script-timeout, and a node with no scripts pays nothing. */
#pragma once

/* For the scripts of the calling thread, whose deadlines must be by clock_boot_us. Only one thread
 * may have it. If the system gives no timer, they count their instructions instead. */
void watchdog_start(void);
