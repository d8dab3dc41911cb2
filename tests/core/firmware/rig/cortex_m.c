/* Starts a program on an emulated Cortex-M, whose RAM begins as zeros. Its standard streams are the
 * files "in" and "out", by semihosting, and a fault such as an unaligned read ends it. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern char data_start[], data_end[], data_source[], stack_top[];
extern void (*constructors[])(void), (*constructors_end[])(void);
void initialise_monitor_handles(void);
int main(void);

static void fault(void) { _exit(3); }

static void reset(void) {
  int result;
#ifdef __ARM_FP
  *(volatile uint32_t *)0xE000ED88 |= 0xFUL << 20; /* turns the floating-point unit on */
  __asm__ volatile("dsb\n isb");
#endif
  memcpy(data_start, data_source, (size_t)(data_end - data_start));
  initialise_monitor_handles();
  if (!freopen("in", "rb", stdin) || !freopen("out", "wb", stdout)) _exit(2);
  for (void (**next)(void) = constructors; next < constructors_end; next++) (*next)();
  result = main();
  fflush(stdout);
  _exit(result);
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
