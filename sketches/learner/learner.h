// Learning from the kept readings, and answering with what was learned.

#pragma once

#include "support.h"

namespace link_learner {

const uint8_t ROUND_STEPS = 60;  // enough to meet every kept reading
const uint8_t MOST_ROUNDS = 50;
const uint8_t FIRST_RATE = 32;                // of 256; it falls to 1 by the last round
const int16_t SMALL_ERROR = WEIGHT_ONE / 32;  // it stops once no reading has a larger one

static bool has_learned = false;
static bool is_missed[CLASSES];  // whether the network gets some of that class's readings wrong

static uint8_t best_class(const float *values, Signals &signals) {
  for (uint8_t i = 0; i < INPUTS; i++) signals.input[i] = normalized(values[i], i);
  return forward_pass(signals);
}

// When the steps have run out, some readings may still be wrong. Those must come out as unknown.
FIXED_APART void check_readings() {
  for (uint8_t c = 0; c < CLASSES; c++)
    for (uint8_t at = 0; at < kept.count[c]; at++) {
      float values[INPUTS];
      Signals signals;
      for (uint8_t i = 0; i < INPUTS; i++) values[i] = kept_value(c, at, i);
      uint8_t best = best_class(values, signals);
      if (best != c) is_missed[c] = true, withdraw_support(values, best);
    }
}

// One step of learning, on one reading. Gives its error: how far its own class scored below 1.
FIXED_APART int16_t learn_step(uint8_t label, uint8_t reading, uint8_t rate) {
  Signals signals;
  for (uint8_t i = 0; i < INPUTS; i++)
    signals.input[i] = normalized(kept_value(label, reading, i), i);
  forward_pass(signals);
  backward_pass(signals, label, rate);
  return WEIGHT_ONE - signals.score[label];
}

// It starts afresh on all the readings, so a new class cannot crowd out the old ones.
// `report` is told the steps so far and the mean error, after each round. Gives the steps.
static uint16_t learn(void (*report)(uint16_t steps, int16_t error)) {
  has_learned = false;
  for (uint8_t c = 0; c < CLASSES; c++) has_learned |= is_taught[c] = kept.count[c];
  if (!has_learned) return 0;
  fit_scaling();
  start_weights();
  memset(trust, FULL_TRUST, sizeof trust);
  memset(is_missed, false, sizeof is_missed);

  uint8_t label = CLASSES - 1, next[CLASSES] = {};
  for (uint8_t round = 0;; round++) {
    uint8_t rate = FIRST_RATE - FIRST_RATE * round / MOST_ROUNDS;
    int32_t total = 0;
    int16_t worst = 0;
    for (uint8_t step = 0; step < ROUND_STEPS; step++) {
      do label = label + 1 < CLASSES ? label + 1 : 0;  // the classes take turns
      while (!is_taught[label]);
      int16_t error = learn_step(label, next[label], rate);
      if (++next[label] == kept.count[label]) next[label] = 0;
      total += error;
      if (error > worst) worst = error;
    }
    uint16_t steps = (round + 1) * ROUND_STEPS;
    report(steps, total / ROUND_STEPS);
    if (worst <= SMALL_ERROR) return steps;
    if (round + 1 == MOST_ROUNDS) return check_readings(), steps;
  }
}

// Fills in a score for each class. Gives the best, or -1 if no kept reading supports it.
static int learned_answer(const float *values, float *scores) {
  Signals signals = {};
  int best = has_learned ? best_class(values, signals) : -1;
  for (uint8_t c = 0; c < CLASSES; c++) scores[c] = signals.score[c] * (1.0f / WEIGHT_ONE);
  return has_learned && is_supported(values, best) ? best : -1;
}

}  // namespace link_learner
