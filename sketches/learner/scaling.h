// Works out from the kept readings how to normalize each input.

#pragma once

#include "readings.h"

namespace link_learner {

const int16_t MOST_INPUT = 4 * SIGNAL_ONE;
const int16_t CROWDED = SIGNAL_ONE * 3 / 8;  // classes as close as this are slow to tell apart
const uint8_t SCALING_SAMPLE = 24, QUARTILE = 5;

struct Scaling {
  float center[INPUTS], gain[INPUTS];
  float knot[INPUTS][CLASSES];  // rising, and then INFINITY; at first, each class's median
  float reach[CLASSES];         // how far from a class's readings is still near, as a signal
};
static Scaling scaling;
static uint8_t knots[INPUTS];  // none for an input that is normalized along a straight line

FIXED_APART float larger(float a, float b) { return a > b ? a : b; }
FIXED_APART float smaller(float a, float b) { return a < b ? a : b; }

// The knots come out 1 apart, so that 100, 200 and 20000 are as easy to learn as 1, 2 and 3.
FIXED_APART int16_t between_knots(float value, uint8_t input) {
  const float *knot = scaling.knot[input];
  uint8_t at = 0;
  while (at + 2 < knots[input] && value >= knot[at + 1]) at++;
  float part = smaller(larger((value - knot[at]) / (knot[at + 1] - knot[at]), -1), 2);
  return (int16_t)(part * SIGNAL_ONE) + (2 * at + 1 - knots[input]) * (SIGNAL_ONE / 2);
}

// fabs(signal) < MOST_INPUT. Floats are in the order of their bits, which are quicker to compare.
FIXED_INLINE bool is_small(float signal) {
  const float both[] = {signal, MOST_INPUT};
  uint32_t bits[2];
  memcpy(bits, both, sizeof bits);
  return (bits[0] & 0x7FFFFFFF) < bits[1];
}

static int16_t normalized(float value, uint8_t input) {
  if (knots[input]) return between_knots(value, input);
  float signal = (value - scaling.center[input]) * scaling.gain[input];
  return is_small(signal) ? (int16_t)signal : signal > 0 ? MOST_INPUT : -MOST_INPUT;
}

static void insert_in_order(float *sorted, uint8_t count, float value) {
  for (; count && sorted[count - 1] > value; count--) sorted[count] = sorted[count - 1];
  sorted[count] = value;
}

// Sets the centre, and gives the range of the middle half, which a wild reading cannot stretch.
// The classes take turns, so that one with few readings counts as much as the others.
FIXED_APART float measure_middle(uint8_t i) {
  float sample[SCALING_SAMPLE];
  for (uint8_t count = 0, turn = 0; count < SCALING_SAMPLE; turn++)
    for (uint8_t c = 0; c < CLASSES && count < SCALING_SAMPLE; c++)
      if (is_taught[c]) insert_in_order(sample, count++, kept_value(c, turn % kept.count[c], i));
  float lower = sample[QUARTILE], upper = sample[SCALING_SAMPLE - 1 - QUARTILE];
  scaling.center[i] = (lower + upper) / 2;
  return upper - lower;
}

// How far apart some readings lie. Wild ones do not count, if most lie much closer.
static float spread_of(const float *sorted, uint8_t count) {
  float spread = sorted[count - 1] - sorted[0];
  for (uint8_t low = 0, high = count / 2; high < count; low++, high++)
    spread = smaller(spread, 6 * (sorted[high] - sorted[low]));
  return spread;
}

// Notes each class's median of one input, and gives the range of all readings. `noise` is the
// spread of a typical class and `finest` the least; neither is less than a step of the sensor's.
FIXED_APART float measure_classes(uint8_t i, float &noise, float &finest) {
  static const float steps[INPUTS] PROGMEM = {LEARNER_SENSOR_STEPS};
  float low = INFINITY, high = -INFINITY, sorted[LEARNER_HOLDS], spreads[CLASSES] = {}, step;
  uint8_t spread_count = 0;
  for (uint8_t c = 0; c < CLASSES; c++) {
    uint8_t count = kept.count[c];
    for (uint8_t at = 0; at < count; at++) insert_in_order(sorted, at, kept_value(c, at, i));
    scaling.knot[i][c] = count ? sorted[count / 2] : INFINITY;
    if (count) low = smaller(low, sorted[0]), high = larger(high, sorted[count - 1]);
    if (count > 1) insert_in_order(spreads, spread_count++, spread_of(sorted, count));
  }
  memcpy_P(&step, &steps[i], sizeof step);
  step = larger(step || high > low ? step : fabs(low) / 32, SMALLEST_VALUE);
  noise = larger(spreads[spread_count ? (spread_count - 1) / 2 : 0], step);
  finest = larger(spreads[0], step);
  return high - low;
}

FIXED_APART float gap(uint8_t i, uint8_t c, uint8_t d) {
  return fabs(scaling.knot[i][c] - scaling.knot[i][d]);
}

// A class's reach keeps well short of its neighbour. Where two classes are crowded together, the
// inputs that do tell them apart are marked as needing knots.
static void compare_classes(uint8_t c, uint8_t d, const float *finest) {
  float distance = 0;
  for (uint8_t i = 0; i < INPUTS; i++) distance = larger(distance, gap(i, c, d) * scaling.gain[i]);
  scaling.reach[c] = smaller(scaling.reach[c], distance * 0.375f);
  scaling.reach[d] = smaller(scaling.reach[d], distance * 0.375f);
  if (distance >= CROWDED) return;
  for (uint8_t i = 0; i < INPUTS; i++) knots[i] |= gap(i, c, d) > finest[i];
}

// The medians that differ become the knots. Two would make only a straight line.
static void place_knots(uint8_t i, float finest) {
  float *knot = scaling.knot[i];
  uint8_t count = 0;
  if (knots[i]) {
    for (uint8_t c = 0; c < CLASSES; c++) insert_in_order(knot, c, knot[c]);
    for (uint8_t c = 0; c < CLASSES && knot[c] < INFINITY; c++)
      if (!count || knot[c] - knot[count - 1] > finest) knot[count++] = knot[c];
  }
  knots[i] = count > 2 ? count : 0;
  for (uint8_t at = knots[i]; at < CLASSES; at++) knot[at] = INFINITY;
}

FIXED_APART void fit_scaling() {
  float *scale = scaling.gain;  // each scale becomes its gain
  float noise[INPUTS], finest[INPUTS], clearest = 0, loudest = 0;
  for (uint8_t i = 0; i < INPUTS; i++) {
    float range = measure_classes(i, noise[i], finest[i]), middle = measure_middle(i);
    scale[i] = middle ? smaller(middle, range / 4) : range / 4;
    clearest = larger(clearest, scale[i] / noise[i]);
    knots[i] = 0;
  }
  // An input that is only noise must not look as large as one that tells the classes apart.
  for (uint8_t i = 0; i < INPUTS; i++) {
    float least = larger(noise[i] * (clearest ? smaller(clearest, 4) : 1), SMALLEST_VALUE);
    scaling.gain[i] = SIGNAL_ONE / larger(scale[i], least);
    loudest = larger(loudest, noise[i] * scaling.gain[i]);
  }
  for (uint8_t c = 0; c < CLASSES; c++) {
    scaling.reach[c] = is_taught[c] ? SIGNAL_ONE / 2 : 0;
    for (uint8_t d = 0; d < c; d++)
      if (is_taught[c] && is_taught[d]) compare_classes(c, d, finest);
  }
  for (uint8_t c = 0; c < CLASSES; c++)
    if (is_taught[c]) scaling.reach[c] += larger(2 * loudest, SMALLEST_VALUE);
  for (uint8_t i = 0; i < INPUTS; i++) place_knots(i, finest[i]);
}

}  // namespace link_learner
