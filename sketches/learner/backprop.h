// Backpropagation in whole numbers. This file is the lesson: all the learning happens here.
//
// The network is inputs -> hidden neurons (ReLU) -> one output for each class (softmax).
// A small chip is slow with floats, so a fraction is kept as a whole number of small parts:
// a signal of 1.0 is 256, and a weight, a score or an error of 1.0 is 4096.

#pragma once

#include <stdint.h>

#include "settings.h"

const uint8_t INPUTS = SKETCH_INPUTS, HIDDEN = LEARNER_HIDDEN, CLASSES = LEARNER_CLASSES;
const int16_t SIGNAL_ONE = 256, WEIGHT_ONE = 4096;
const int16_t MOST_HIDDEN = 16 * SIGNAL_ONE - 1;  // so that no sum outgrows 32 bits

// A neuron has a weight for each signal that it gets. The last signal is always 1, which makes
// the last weight the neuron's bias.
struct Weights {
  int16_t hidden[HIDDEN][INPUTS + 1];
  int16_t output[CLASSES][HIDDEN + 1];
};

struct Signals {
  int16_t input[INPUTS + 1];  // normalized, from -4 to 4
  int16_t hidden[HIDDEN + 1];
  int16_t score[CLASSES];     // together they make 1
};

static Weights weights;
static bool is_taught[CLASSES];  // the others score 0

// A number that grows too large stops at the end of its range, rather than wrap round.
static inline __attribute__((always_inline)) int16_t saturated(int32_t value) {
  return value == (int16_t)value ? value : value < 0 ? -32768 : 32767;
}

static int16_t weighted_sum(const int16_t *weight, const int16_t *signal, uint8_t count) {
  int32_t sum = 0;
  while (count--) sum += (int32_t)*weight++ * *signal++;
  return saturated(sum >> 12);
}

// 2 to the power of -x, as a score. A parabola is near enough between two halvings.
static uint16_t halved(uint16_t x) {
  uint16_t whole = x >> 8, part = x & 255;
  return whole > 12 ? 0 : (WEIGHT_ONE - (part * (172 - (part * 44 >> 8)) >> 4)) >> whole;
}

// The forward pass, from inputs to scores. Gives the class that scores highest.
static uint8_t forward_pass(Signals &s) {
  s.input[INPUTS] = s.hidden[HIDDEN] = SIGNAL_ONE;
  for (uint8_t h = 0; h < HIDDEN; h++) {
    int16_t sum = weighted_sum(weights.hidden[h], s.input, INPUTS + 1);
    s.hidden[h] = sum < 0 ? 0 : sum < MOST_HIDDEN ? sum : MOST_HIDDEN;  // ReLU
  }
  uint8_t best = CLASSES;
  for (uint8_t c = 0; c < CLASSES; c++) {
    s.score[c] = weighted_sum(weights.output[c], s.hidden, HIDDEN + 1);
    if (is_taught[c] && (best == CLASSES || s.score[c] > s.score[best])) best = c;
  }
  // Softmax: a class loses half its share for each 1 that its sum is behind the best.
  uint16_t top = s.score[best], total = 0;
  for (uint8_t c = 0; c < CLASSES; c++)
    total += s.score[c] = is_taught[c] ? halved(top - s.score[c]) : 0;
  uint16_t share = ((uint32_t)WEIGHT_ONE << 16) / (total + 1);  // one division serves them all
  for (uint8_t c = 0; c < CLASSES; c++) s.score[c] = (uint32_t)(uint16_t)s.score[c] * share >> 16;
  return best;
}

// Moves each weight of a neuron against its delta: the further, the stronger its signal was.
static void descend(int16_t *weight, const int16_t *signal, uint8_t count, int16_t delta) {
  if (!delta) return;
  for (; count--; weight++) *weight = saturated(*weight - (((int32_t)delta * *signal++ + 128) >> 8));
}

// The backward pass, after a forward one. `rate` is the learning rate, in 256ths.
static void backward_pass(const Signals &s, uint8_t right_class, uint8_t rate) {
  // An output's delta is how much too high its score is: the right class should have had 1.
  int16_t delta[CLASSES];
  for (uint8_t c = 0; c < CLASSES; c++) {
    int16_t error = s.score[c] - (c == right_class ? WEIGHT_ONE : 0);
    delta[c] = ((int32_t)error * rate + 128) >> 8;
  }
  // A hidden neuron's delta is those deltas, sent back along its weights. A silent one has none.
  for (uint8_t h = 0; h < HIDDEN; h++) {
    if (!s.hidden[h]) continue;
    int32_t sum = WEIGHT_ONE / 2;
    for (uint8_t c = 0; c < CLASSES; c++) sum += (int32_t)weights.output[c][h] * delta[c];
    descend(weights.hidden[h], s.input, INPUTS + 1, sum >> 12);
  }
  for (uint8_t c = 0; c < CLASSES; c++) descend(weights.output[c], s.hidden, HIDDEN + 1, delta[c]);
}

// Neurons that start alike stay alike, so the weights start at random. The numbers are the same
// each time, and so the same readings always give the same network.
static void start_weights() {
  uint16_t seed = 1;
  auto next = [&] { return (int16_t)(seed = seed * 25173u + 13849u) >> 3; };  // from -1 to 1
  for (uint8_t h = 0; h < HIDDEN; h++) {
    // In opposite pairs, with a bias above 0, so that no reading leaves them all silent.
    for (uint8_t i = 0; i < INPUTS; i++)
      weights.hidden[h][i] = h % 2 ? -weights.hidden[h - 1][i] : next();
    weights.hidden[h][INPUTS] = WEIGHT_ONE / 4;
  }
  for (auto &neuron : weights.output)
    for (int16_t &weight : neuron) weight = next() >> 1;
}
