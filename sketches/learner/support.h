// A network has an answer to anything. It is believed only near a kept reading of that class.

#pragma once

#include "scaling.h"

namespace link_learner {

const uint8_t FULL_TRUST = 128;  // a reading with less has that much less reach

static bool is_near(const float *values, uint8_t label, uint8_t reading) {
  float reach = scaling.reach[label] * trust[kept.slot[label][reading]] * (1.0f / FULL_TRUST);
  if (!reach) return false;
  for (uint8_t i = 0; i < INPUTS; i++) {
    float middle = kept_value(label, reading, i), margin = reach / scaling.gain[i];
    if (!(values[i] >= middle - margin && values[i] <= middle + margin)) return false;
  }
  return true;
}

static bool is_supported(const float *values, uint8_t label) {
  for (uint8_t at = 0; at < kept.count[label]; at++)
    if (is_near(values, label, at)) return true;
  return false;
}

// The network gives these values a label that is known to be wrong. Nothing must support that.
static void withdraw_support(const float *values, uint8_t label) {
  for (uint8_t at = 0; at < kept.count[label]; at++)
    while (is_near(values, label, at)) trust[kept.slot[label][at]] /= 2;
}

}  // namespace link_learner
