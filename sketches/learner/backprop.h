// Backpropagation in whole numbers. learner.h takes these two passes for one reading after another.
//
// The network is inputs -> hidden neurons (ReLU) -> one output for each class (softmax).
// A fraction is kept as a whole number: a signal of 1.0 is 256, and a weight of 1.0 is 4096.

#pragma once

#include "fixed_point.h"
#include "settings.h"

namespace link_learner {

const uint8_t INPUTS = SKETCH_INPUTS, HIDDEN = LEARNER_HIDDEN, CLASSES = LEARNER_CLASSES;

// Within these, no weight outgrows 16 bits as it moves, and no sum outgrows 32.
const int16_t MOST_HIDDEN = 15 * SIGNAL_ONE, MOST_WEIGHT = 6 * WEIGHT_ONE;
const int16_t MOST_DELTA = WEIGHT_ONE / 4;

// A neuron has a weight for each signal that it gets, and then its bias.
struct Weights {
  int16_t hidden[HIDDEN][INPUTS + 1];
  int16_t output[CLASSES][HIDDEN + 1];
};

struct Signals {
  int16_t input[INPUTS];   // normalized, from -4 to 4
  int16_t hidden[HIDDEN];
  int16_t score[CLASSES];  // together they make 1
};

static Weights weights;
static bool is_taught[CLASSES];  // the others score 0

FIXED_INLINE int16_t weighted_sum(const int16_t *weight, const int16_t *signal, uint8_t count) {
  int32_t sum = (int32_t)weight[count] * SIGNAL_ONE;  // the bias
  for (; count--; weight++)
    if (int16_t strength = *signal++) sum += product(*weight, strength);
  return over_weight_one(sum);
}

// The forward pass, from inputs to scores. Gives the class that scores highest.
static uint8_t forward_pass(Signals &s) {
  for (uint8_t h = 0; h < HIDDEN; h++) {
    int16_t sum = weighted_sum(weights.hidden[h], s.input, INPUTS);
    s.hidden[h] = sum < 0 ? 0 : sum < MOST_HIDDEN ? sum : MOST_HIDDEN;  // ReLU
  }
  uint8_t best = CLASSES;
  for (uint8_t c = 0; c < CLASSES; c++) {
    s.score[c] = weighted_sum(weights.output[c], s.hidden, HIDDEN);
    if (is_taught[c] && (best == CLASSES || s.score[c] > s.score[best])) best = c;
  }
  // Softmax: a class loses half its share for each 1 that its sum is behind the best.
  uint16_t top = s.score[best], total = 0;
  for (uint8_t c = 0; c < CLASSES; c++)
    total += s.score[c] = is_taught[c] ? halved(top - s.score[c]) : 0;
  int16_t share = reciprocal(total);  // one division serves all
  for (int16_t &score : s.score) score = product(4 * score, 4 * share) >> 16;  // over WEIGHT_ONE
  return best;
}

// Moves each weight of a neuron against its delta: the further, the stronger its signal was.
FIXED_APART void descend(int16_t *weight, const int16_t *signal, uint8_t count, int16_t delta) {
  if (!delta) return;
  for (; count--; weight++, signal++)
    if (*signal) *weight = limited(*weight - times_signal(delta, *signal), MOST_WEIGHT);
  *weight = limited(*weight - delta, MOST_WEIGHT);  // the bias, whose signal is always 1
}

// The backward pass, after a forward one. `rate` is the learning rate, as a signal.
FIXED_APART void backward_pass(const Signals &s, uint8_t right_class, uint8_t rate) {
  // An output's delta is how much too high its score is: the right class should have had 1.
  int16_t delta[CLASSES];
  for (uint8_t c = 0; c < CLASSES; c++)
    delta[c] = times_signal(s.score[c] - (c == right_class ? WEIGHT_ONE : 0), rate);
  // A hidden neuron's delta is those deltas, sent back along its weights. A silent one has none.
  for (uint8_t h = 0; h < HIDDEN; h++) {
    if (!s.hidden[h]) continue;
    int16_t sum = 0;
    for (uint8_t c = 0; c < CLASSES; c++) sum += times_weight(delta[c], weights.output[c][h]);
    descend(weights.hidden[h], s.input, INPUTS, limited(sum, MOST_DELTA));
  }
  for (uint8_t c = 0; c < CLASSES; c++) descend(weights.output[c], s.hidden, HIDDEN, delta[c]);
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

}  // namespace link_learner
