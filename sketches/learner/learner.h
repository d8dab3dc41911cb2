// Learning from the kept readings, and answering with what was learned.

#pragma once

#include "scaling.h"

const uint8_t ROUND_STEPS = 60;  // enough to meet every kept reading
const uint8_t MOST_ROUNDS = 50;
const uint8_t FIRST_RATE = 32;                // of 256; it falls to 1 by the last round
const int16_t SMALL_ERROR = WEIGHT_ONE / 32;  // it stops once no reading has a larger one

static bool has_learned = false;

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
    if (worst <= SMALL_ERROR || round + 1 == MOST_ROUNDS) return steps;
  }
}

// Fills in a score for each class. Gives the best, or -1 for a reading unlike any it was taught.
static int learned_answer(const float *values, float *scores) {
  Signals signals = {};
  for (uint8_t i = 0; i < INPUTS; i++) signals.input[i] = normalized(values[i], i);
  int best = has_learned ? forward_pass(signals) : -1;
  for (uint8_t c = 0; c < CLASSES; c++) scores[c] = signals.score[c] * (1.0f / WEIGHT_ONE);
  return has_learned && is_familiar(values) ? best : -1;
}
