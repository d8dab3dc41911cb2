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
static uint32_t learned_hash;

// Each class, and then the answer for anything else.
static const char LEARNER_NAMES[][LEARNER_LONGEST_NAME + 1] PROGMEM = {LEARNER_LABELS, "unknown"};

inline bool current_exists() { return has_learned; }
inline uint32_t current_hash() { return learned_hash; }
inline size_t current_inputs() { return INPUTS; }
inline size_t current_outputs() { return CLASSES; }
inline int current_labels() { return CLASSES; }
inline bool current_has_labels() { return true; }
inline bool current_is_spread() { return false; }
inline int current_answer(const float *in, float *scores) { return learned_answer(in, scores); }

inline const __FlashStringHelper *current_source() {
  return has_learned ? F("learned") : F("none");
}

// 0 at the end of the label.
static char current_label_char(int label, size_t at) {
  if (label < 0 || label >= CLASSES) label = CLASSES;
  return at < LEARNER_LONGEST_NAME ? pgm_read_byte(&LEARNER_NAMES[label][at]) : 0;
}

// The class that a word in lower case names, or CLASSES.
static uint8_t learner_class_named(const char *word) {
  for (uint8_t label = 0; label < CLASSES; label++)
    for (uint8_t at = 0; tolower(current_label_char(label, at)) == word[at]; at++)
      if (!word[at]) return label;
  return CLASSES;
}
