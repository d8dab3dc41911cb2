// The current model's answer to the latest reading, and the ways to look at it.

#pragma once

#include <ctype.h>

#include "legend.h"

struct LinkAnswer {
  int label;  // its index, 0 if the answer is a number, or LINK_UNKNOWN
  float outputs[SKETCH_MAX_OUTPUTS];
};

static LinkAnswer link_latest;
static bool link_has_answer = false;  // not before a reading, nor after a fault or a push

// The keys of a reading that the model takes.
inline void link_pick_inputs(const float *reading, float *inputs) {
  for (size_t at = 0; at < SKETCH_INPUTS; at++)
    if (current_takes(at)) *inputs++ = reading[at];
}

#if !SKETCH_WINDOWS
// Apart, so that only a model which leaves keys out needs room for the copy.
static __attribute__((noinline)) int link_answer_to_part(const float *reading, float *outputs) {
  float inputs[SKETCH_INPUTS] = {};
  link_pick_inputs(reading, inputs);
  return current_answer(inputs, outputs);
}

static int link_answer_to_reading(const float *reading, float *outputs) {
  if (current_inputs() < SKETCH_INPUTS) return link_answer_to_part(reading, outputs);
  return current_answer(reading, outputs);
}
#endif

inline float link_value_in(const LinkAnswer &answer, int output) {
  return output >= 0 && (size_t)output < current_outputs() ? answer.outputs[output] : 0;
}

inline float link_score_in(const LinkAnswer &answer, int label) {
  if (label < 0 || label >= current_labels()) return 0;
  if (current_labels() == 1) return answer.label == 0;  // its output is a novelty, not a score
  if (!current_is_spread()) return answer.outputs[label];
  // The labels share one output, in even steps from 0 to 1: the nearer, the higher the score.
  float level = answer.outputs[0] < 0 ? 0 : answer.outputs[0] > 1 ? 1 : answer.outputs[0];
  float distance = fabs(level * (current_labels() - 1) - label);
  return distance < 1 ? 1 - distance : 0;
}

inline float link_value(int output) {
  return link_has_answer ? link_value_in(link_latest, output) : 0;
}

inline float link_score(int label) {
  return link_has_answer ? link_score_in(link_latest, label) : 0;
}

typedef char (*LinkNames)(int index, size_t at);  // gives one byte of a label's or a number's name

inline bool link_name_is(LinkNames names, int index, const char *name, bool in_any_case) {
  link_sample_if_due();  // a search among many names takes a while
  for (size_t at = 0;; at++) {
    uint8_t ours = names(index, at), theirs = name[at];
    if (in_any_case ? tolower(ours) != tolower(theirs) : ours != theirs) return false;
    if (!ours) return true;
  }
}

// The name as it is written comes first, since a model may know both "a" and "A".
inline int link_find_name(LinkNames names, int count, const char *name) {
  for (uint8_t in_any_case = 0; in_any_case < 2 && *name; in_any_case++)
    for (int index = 0; index < count; index++)
      if (link_name_is(names, index, name, in_any_case)) return index;
  return LINK_UNKNOWN;
}

inline int link_find_label(const char *name) {
  return link_find_name(current_label_char, current_labels(), name);
}

inline int link_find_value(const char *name) {
  return link_find_name(current_value_char, current_outputs(), name);
}

// Fills `text`, which has room for `size` bytes, and gives it back.
inline char *link_label_text(int label, char *text, size_t size) {
  for (size_t at = 0; at < size; at++) text[at] = at + 1 < size ? current_label_char(label, at) : 0;
  return text;
}

inline bool link_label_is(int label, const char *name) {
  if (label < 0 || label >= current_labels()) return false;
  return link_name_is(current_label_char, label, name, true);
}
