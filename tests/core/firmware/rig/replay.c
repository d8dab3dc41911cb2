/* Reads raw rows, and writes the outputs, the label, the familiarity and the novelty of each,
 * as they lie in memory. On an AVR it talks to stopwatch.c
 * through the general-purpose registers. */
#include <stddef.h>

#include "model.h"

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

float inputs[MODEL_INPUTS], outputs[MODEL_OUTPUTS];

__attribute__((noinline)) void predict(void) {
#if defined(WITH_CHECK) && !defined(WITHOUT_MODEL)
  GPIOR2 = (uint8_t)model_familiar(inputs);
#endif
#if !defined(WITHOUT_NETWORK) && !defined(WITHOUT_MODEL)
  model_predict(inputs, outputs);
#endif
}

int main(void) {
  while (more()) {
    int32_t verdicts[2] = {0, 0};
    float novelty = 0;
    receive(inputs, sizeof inputs);
    mark();
    predict();
    mark();
#ifndef PREDICT_ONLY
    verdicts[0] = model_classify(inputs);
    verdicts[1] = model_familiar(inputs);
    novelty = model_novelty(inputs);
#endif
    send(outputs, sizeof outputs);
    send(verdicts, sizeof verdicts);
    send(&novelty, sizeof novelty);
  }
  return 0;
}
