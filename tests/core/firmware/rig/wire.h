/* Bytes in and out: on the PC its standard streams, and on an AVR the registers of stopwatch.c. */
#include <stddef.h>

#ifdef __AVR__
static int more(void) { return GPIOR2; }
static void mark(void) { __asm__ volatile("out %0, r1" : : "I"(_SFR_IO_ADDR(GPIOR0)) : "memory"); }
static void receive(void *to, size_t size) {
  for (char *at = (char *)to; size; size--) *at++ = (char)GPIOR1;
}
static void send(const void *from, size_t size) {
  for (const char *at = (const char *)from; size; size--) GPIOR1 = (uint8_t)*at++;
}
#else
#include <stdio.h>
static int more(void) { return ungetc(getchar(), stdin) != EOF; }
static void mark(void) {}
static void receive(void *to, size_t size) { (void)!fread(to, 1, size, stdin); }
static void send(const void *from, size_t size) { fwrite(from, 1, size, stdout); }
#endif
