// Works out from the kept readings how to normalize each input, and which readings are familiar.

#pragma once

#include "readings.h"

const int16_t MOST_INPUT = 4 * SIGNAL_ONE;
const uint8_t SCALING_SAMPLE = 24, QUARTILE = 5;

struct Scaling {
  float center[INPUTS], gain[INPUTS];
  ShortFloat low[CLASSES][INPUTS], high[CLASSES][INPUTS];  // a box around each class
};
static Scaling scaling;

static int16_t normalized(float value, uint8_t input) {
  float signal = (value - scaling.center[input]) * scaling.gain[input];
  return fabs(signal) < MOST_INPUT ? (int16_t)signal : signal > 0 ? MOST_INPUT : -MOST_INPUT;
}

// A network has an answer to anything. It is believed only inside the box of some class.
static bool is_familiar(const float *values) {
  for (uint8_t c = 0; c < CLASSES; c++) {
    uint8_t i = 0;
    while (i < INPUTS && values[i] >= scaling.low[c][i] && values[i] <= scaling.high[c][i]) i++;
    if (i == INPUTS && is_taught[c]) return true;
  }
  return false;
}

static float larger(float a, float b) { return a > b ? a : b; }
static float smaller(float a, float b) { return a < b ? a : b; }

static void insert_in_order(ShortFloat *sorted, uint8_t count, float value) {
  for (; count && sorted[count - 1] > value; count--) sorted[count] = sorted[count - 1];
  sorted[count] = value;
}

// Sets each class's box to its readings of one input, and gives the range of them all.
static float measure_range(uint8_t i) {
  float low = INFINITY, high = -INFINITY;
  for (uint8_t c = 0; c < CLASSES; c++) {
    float least = INFINITY, most = -INFINITY;
    for (uint8_t at = 0; at < kept.count[c]; at++) {
      float value = kept_value(c, at, i);
      least = smaller(least, value), most = larger(most, value);
    }
    scaling.low[c][i] = least, scaling.high[c][i] = most;
    low = smaller(low, least), high = larger(high, most);
  }
  return high - low;
}

// Sets the centre, and gives the range of the middle half, which a wild reading cannot stretch.
// The classes take turns, so that one with few readings counts as much as the others.
static float measure_middle(uint8_t i) {
  ShortFloat sample[SCALING_SAMPLE];
  for (uint8_t count = 0, turn = 0; count < SCALING_SAMPLE; turn++)
    for (uint8_t c = 0; c < CLASSES && count < SCALING_SAMPLE; c++)
      if (is_taught[c]) insert_in_order(sample, count++, kept_value(c, turn % kept.count[c], i));
  float lower = sample[QUARTILE], upper = sample[SCALING_SAMPLE - 1 - QUARTILE];
  scaling.center[i] = (lower + upper) / 2;
  return upper - lower;
}

// How far the readings of a typical class lie apart. It is at least a step of the sensor's.
static float measure_noise(uint8_t i, float range) {
  static const float steps[INPUTS] PROGMEM = {LEARNER_SENSOR_STEPS};
  float step;
  memcpy_P(&step, &steps[i], sizeof step);
  ShortFloat spreads[CLASSES] = {};
  uint8_t count = 0;
  for (uint8_t c = 0; c < CLASSES; c++)
    if (kept.count[c] > 1)
      insert_in_order(spreads, count++, scaling.high[c][i] - scaling.low[c][i]);
  float least = step || range ? step : fabs(scaling.center[i]) / 32;
  return larger(spreads[count ? (count - 1) / 2 : 0], larger(least, SMALLEST_VALUE));
}

FIXED_APART void fit_scaling() {
  float *scale = scaling.gain, noise[INPUTS], clearest = 0;  // each scale becomes its gain
  for (uint8_t i = 0; i < INPUTS; i++) {
    float range = measure_range(i), middle = measure_middle(i);
    scale[i] = middle ? smaller(middle, range / 4) : range / 4;
    noise[i] = measure_noise(i, range);
    clearest = larger(clearest, scale[i] / noise[i]);
    for (uint8_t c = 0; c < CLASSES; c++) {
      if (!is_taught[c]) continue;
      float low = scaling.low[c][i], high = scaling.high[c][i];
      float margin = high - low + larger(range / 8, 2 * noise[i]);
      scaling.low[c][i] = low - margin, scaling.high[c][i] = high + margin;
    }
  }
  // An input that is only noise must not look as large as one that tells the classes apart.
  for (uint8_t i = 0; i < INPUTS; i++) {
    float least = larger(noise[i] * smaller(clearest, 4), SMALLEST_VALUE);
    scaling.gain[i] = SIGNAL_ONE / larger(scale[i], least);
  }
}
