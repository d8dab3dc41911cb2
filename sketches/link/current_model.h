// The model that answers: pushed weights if there are any, else the one in model.h, else none.

#pragma once

#include "sampling.h"

const int LINK_UNKNOWN = -1;
const int LINK_WAITING = -2;  // a model of motion is between two answers

// Until the output pins have looked up their names in it.
static bool current_is_new __attribute__((unused)) = true;

#if SKETCH_EEPROM
#define PUSHED_YIELD LINK_YIELD
#include "weight_store.h"
#define IF_PUSHED(result) if (stored.size) return result
#else
#define IF_PUSHED(result)
#endif

#ifdef FLASHED_HASH
#define IF_FLASHED(result) return result
#else
#define IF_FLASHED(result)
#endif

static const __FlashStringHelper *current_source() {
  IF_PUSHED(F("pushed"));
  IF_FLASHED(F("flash"));
  return F("none");
}

static uint32_t current_hash() {
  IF_PUSHED(pushed_blob_hash(slot_address(stored)));
  IF_FLASHED(FLASHED_HASH);
  return 0;
}

// 0 if there is no model.
static size_t current_outputs() {
  IF_PUSHED(pushed_blob_outputs(slot_address(stored)));
  IF_FLASHED(FLASHED_OUTPUTS);
  return 0;
}

static bool current_exists() {
  return current_outputs();
}

// Fewer than a reading has, if the model leaves some of its keys out.
static size_t current_inputs() {
  IF_PUSHED(pushed_blob_inputs(slot_address(stored)));
  IF_FLASHED(FLASHED_INPUTS);
  return SKETCH_INPUTS;
}

static int current_labels() {
  IF_PUSHED(pushed_blob_labels(slot_address(stored)));
  IF_FLASHED(FLASHED_LABELS);
  return 0;
}

static bool current_has_labels() {
  return current_labels();
}

// Whether the labels share the first output.
inline bool current_is_spread() {
  IF_PUSHED(pushed_byte(slot_address(stored) + PUSHED_AT_SPREAD));
  IF_FLASHED(FLASHED_SPREAD);
  return false;
}

// 0 at the end of the label.
static char current_label_char(int label, size_t at) {
  (void)label, (void)at;
  IF_PUSHED(pushed_blob_label_char(slot_address(stored), label, at));
  IF_FLASHED(flashed_label_char(label, at));
  return 0;
}

#if SKETCH_WINDOWS
union LinkStream {
  flashed_stream flashed;
#if SKETCH_EEPROM
  pushed_stream pushed;
#endif
};
static LinkStream link_stream;

static void current_reset() {
  memset(&link_stream, 0, sizeof link_stream);
}

// Takes one sample, and tells whether it ends a window. The calls below are about that window.
static bool current_add(const float *inputs) {
  IF_PUSHED(pushed_add_sample(slot_address(stored), &link_stream.pushed, inputs));
  return flashed_add(&link_stream.flashed, inputs);
}

// Fills in the outputs. Gives the label, 0 if the answer is a number, or LINK_UNKNOWN.
static int current_conclude(float *outputs) {
  IF_PUSHED(pushed_blob_conclude(slot_address(stored), &link_stream.pushed, outputs));
  return flashed_conclude(&link_stream.flashed, outputs);
}

static void current_features(int16_t *features) {
  IF_PUSHED(pushed_features_of(slot_address(stored), &link_stream.pushed, features));
  flashed_features(&link_stream.flashed, features);
}

static size_t current_feature_count() {
  IF_PUSHED(pushed_u16(slot_address(stored) + PUSHED_AT_INPUTS));
  return FLASHED_FEATURES;
}
#else
static void current_reset() {}

static bool current_is_familiar(const float *inputs) {
  (void)inputs;
  IF_PUSHED(pushed_blob_familiar(slot_address(stored), inputs));
  IF_FLASHED(flashed_familiar(inputs));
  return false;
}

static int current_label(const float *inputs, float *outputs) {
  (void)inputs, (void)outputs;
  IF_PUSHED(pushed_blob_answer(slot_address(stored), inputs, outputs));
  IF_FLASHED(flashed_answer(inputs, outputs));
  return LINK_UNKNOWN;
}

// Fills in the outputs. Gives the label, 0 if the answer is a number, or LINK_UNKNOWN.
static int current_answer(const float *inputs, float *outputs) {
  int label = current_label(inputs, outputs);
  return !current_has_labels() && current_is_familiar(inputs) ? 0 : label;
}
#endif
