// A model's legend says what its bytes do not. It has two parts:
//
//   a byte for each key of a reading, 1 if the model leaves it out; only if it leaves any out
//   a name for each output, ending in 0; empty for an output that is not a number
//
// The flashed model's is in settings.h, and a pushed one's follows its weights.

#pragma once

#include "current_model.h"

typedef uint8_t (*LinkLegend)(size_t at);  // gives one byte of it, and 0 from its end on

#ifdef FLASHED_HASH
static uint8_t flashed_legend(size_t at) {
  static const char bytes[] PROGMEM = FLASHED_LEGEND;
  return at < sizeof bytes ? pgm_read_byte(bytes + at) : 0;
}
#endif

static uint8_t current_legend(size_t at) {
  (void)at;
  IF_PUSHED(slot_legend(stored, at));
  IF_FLASHED(flashed_legend(at));
  return 0;
}

static bool current_takes(size_t key) {
  return current_inputs() == SKETCH_INPUTS || !current_legend(key);
}

// One byte of an output's name, and 0 from its end on.
inline char link_value_char(LinkLegend legend, size_t inputs, int output, size_t index) {
  size_t at = inputs == SKETCH_INPUTS ? 0 : SKETCH_INPUTS;
  while (output > 0) output -= !legend(at++);
  for (; index && legend(at); index--) at++;
  return legend(at);
}

inline char current_value_char(int output, size_t index) {
  return link_value_char(current_legend, current_inputs(), output, index);
}
