// The model that answers. On a board that learns by itself, it is the one that it has learned.

#pragma once

#include <ctype.h>

#include "sampling.h"
#include "learner.h"

const int LINK_UNKNOWN = -1;
const int LINK_WAITING = -2;  // never given here

#define IF_PUSHED(result)  // it holds no model of the PC's
#define IF_FLASHED(result)

static bool current_is_new __attribute__((unused)) = true;

namespace link_learner {  // so that its names stay free for the sketch's own code

static uint32_t learned_hash;

// Each class, and then the answer for anything else.
static const char LEARNER_NAMES[][LEARNER_LONGEST_NAME + 1] PROGMEM = {LEARNER_LABELS, "unknown"};

}  // namespace link_learner

inline bool current_exists() { return link_learner::has_learned; }
inline uint32_t current_hash() { return link_learner::learned_hash; }
inline size_t current_inputs() { return SKETCH_INPUTS; }
inline size_t current_outputs() { return LEARNER_CLASSES; }
inline int current_labels() { return LEARNER_CLASSES; }
inline bool current_has_labels() { return true; }
inline bool current_is_spread() { return false; }

inline int current_answer(const float *inputs, float *scores) {
  return link_learner::learned_answer(inputs, scores);
}

inline const __FlashStringHelper *current_source() {
  return current_exists() ? F("learned") : F("none");
}

// 0 at the end of the label.
static char current_label_char(int label, size_t at) {
  if (label < 0 || label >= LEARNER_CLASSES) label = LEARNER_CLASSES;
  return at < LEARNER_LONGEST_NAME ? pgm_read_byte(&link_learner::LEARNER_NAMES[label][at]) : 0;
}

// The class that a word in lower case names, or LEARNER_CLASSES.
static uint8_t learner_class_named(const char *word) {
  for (uint8_t label = 0; label < LEARNER_CLASSES; label++)
    for (uint8_t at = 0; tolower(current_label_char(label, at)) == word[at]; at++)
      if (!word[at]) return label;
  return LEARNER_CLASSES;
}
