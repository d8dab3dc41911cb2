// Fractions as whole numbers, since a small chip is slow with floats.

#pragma once

#include <stdint.h>

namespace link_learner {

// Left to itself, the compiler merges the loops into one function, and runs out of registers.
#define FIXED_INLINE static inline __attribute__((always_inline))
#define FIXED_APART static __attribute__((noinline))

const int16_t SIGNAL_ONE = 256;   // a signal of 1.0
const int16_t WEIGHT_ONE = 4096;  // a weight, a score or an error of 1.0

FIXED_INLINE int32_t product(int16_t a, int16_t b) {
#ifdef __AVR_HAVE_MUL__  // the same, from four products of bytes, in half the compiler's time
  int32_t result;
  uint8_t zero;
  asm("clr %[zero]\n muls %B[a], %B[b]\n movw %C[r], r0\n mul %A[a], %A[b]\n movw %A[r], r0\n"
      "mulsu %B[a], %A[b]\n sbc %D[r], %[zero]\n add %B[r], r0\n adc %C[r], r1\n"
      "adc %D[r], %[zero]\n"
      "mulsu %B[b], %A[a]\n sbc %D[r], %[zero]\n add %B[r], r0\n adc %C[r], r1\n"
      "adc %D[r], %[zero]\n clr r1"
      : [r] "=&r"(result), [zero] "=&r"(zero)
      : [a] "a"(a), [b] "a"(b));
  return result;
#else
  return (int32_t)a * b;
#endif
}

// A number that grows too large stops at the end of its range, rather than wrap round.
FIXED_INLINE int16_t limited(int16_t value, int16_t most) {
  return value > most ? most : value < -most ? -most : value;
}

// Any number times a signal, rounded.
FIXED_INLINE int16_t times_signal(int16_t value, int16_t signal) {
  return (product(value, signal) + SIGNAL_ONE / 2) >> 8;
}

// A number below a half, times a weight, rounded. A shift by whole bytes takes no time.
FIXED_INLINE int16_t times_weight(int16_t value, int16_t weight) {
  return (product(16 * value, weight) + 0x8000L) >> 16;
}

// Brings a sum of products with weights back to size: sum / WEIGHT_ONE, as far as 16 bits go.
FIXED_INLINE int16_t over_weight_one(int32_t sum) {
  const int32_t most = 32767L * WEIGHT_ONE;
  return sum > most ? 32767 : sum < -most ? -32767 : sum * 16 >> 16;
}

// 1 over a score from 1 to 8, by long division. The compiler's own works through 32 bits.
FIXED_INLINE int16_t reciprocal(uint16_t score) {
  uint16_t result = 0, rest = WEIGHT_ONE;
  for (uint8_t bits = 13; bits--; rest *= 2) {
    result *= 2;
    if (rest >= score) rest -= score, result++;
  }
  return result;
}

// 2 to the power of -x, from a signal to a score. A parabola is near enough between two halvings.
static int16_t halved(uint16_t x) {
  uint8_t whole = x >> 8, part = x, slope = 172 - (part * 44 >> 8);
  return whole > 12 ? 0 : (WEIGHT_ONE - ((uint16_t)part * slope >> 4)) >> whole;
}

}  // namespace link_learner
