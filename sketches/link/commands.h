// Carries out the commands of perceptui's serial protocol. Each gets one line in reply:
// "ok COMMAND ..." or "error COMMAND why".

#pragma once

#include "answer.h"
#include "line_reader.h"
#include "printing.h"

static const char KEYS[] PROGMEM = SKETCH_KEYS;
static bool streaming = true;
static bool link_paused = false;
static bool link_keeps_rate = false;  // a sketch that only calls link_wait sets its own pace

#if SKETCH_LEARNS
namespace link_learner {
static void print_classes();
}
#endif

static void print_identity() {
  link_print(F(" protocol=1 board=" LINK_BOARD " sketch=" SKETCH_NAME " model="));
  if (current_exists()) print_hex(current_hash());
  else link_print(F("none"));
  link_print(F(" source="));
  link_print(current_source());
  link_print(F(" room="));
#if SKETCH_EEPROM
  print_decimal(store_room(), 0);
#else
  link_write('0');
#endif
  link_print(streaming ? F(" stream=on keys=") : F(" stream=off keys="));
  link_print((const __FlashStringHelper *)KEYS);
#ifdef SKETCH_CODES
  link_print(F(" codes=" SKETCH_CODES));
#endif
#if SKETCH_EEPROM
  link_print(F(" blob="));
  print_whole(PUSHED_VERSION);
#endif
  link_print(F(" sensor=" SKETCH_SENSOR " wiring=" SKETCH_WIRING));
  if (link_keeps_rate) {
    link_print(F(" rate="));
    print_number(SKETCH_RATE);
  }
#ifdef SKETCH_FOLDER
  link_print(F(" folder=" SKETCH_FOLDER));
#endif
#if SKETCH_WINDOWS
  link_print(F(" motion=" SKETCH_MOTION));
#endif
#if SKETCH_EEPROM
  if (stored.size && !store_lasts()) link_print(F(" kept=ram"));
#endif
#if SKETCH_LEARNS
  link_learner::print_classes();
#endif
}

// Such as " red (0) 0.991 0.004 0.005".
static void print_answer(int label, const float *outputs) {
  bool has_labels = current_has_labels();
  link_write(' ');
  if (label == LINK_UNKNOWN) link_print(F("unknown"));
  else if (!has_labels) link_print(F("value"));
  else
    for (size_t at = 0; uint8_t letter = current_label_char(label, at); at++)
      link_write(letter < ' ' ? ' ' : letter);
  link_print(F(" ("));
  print_whole(label);
  link_write(')');
  for (size_t at = 0; at < current_outputs(); at++) {
    float output = outputs[at];
    bool is_score = has_labels && output >= 0 && output <= 1;
    link_write(' ');
    if (is_score) print_decimal(output * 1000 + 0.5f, 3);
    else print_number(output);
  }
}

static void print_exact_answer(int label, const float *outputs) {
  link_write(' ');
  print_whole(label);
  for (size_t at = 0; at < current_outputs(); at++) {
    uint32_t bits;
    memcpy(&bits, &outputs[at], sizeof bits);
    link_print(F(" x"));
    print_hex(bits);
  }
}

// Each step of a push gives NULL, or the reason why it failed.
typedef const __FlashStringHelper *Refusal;

#if SKETCH_LEARNS
#include "teaching.h"
#endif

#if SKETCH_EEPROM
static bool push_is_open() {
  return arriving.size;
}

static void push_close() {
  arriving.size = 0;
}

static Refusal push_load(const uint32_t *words) {
  if (!words[0] || words[0] > store_room()) return F("no room: flash this model");
  store_expect(words[0], words[1]);
  return NULL;
}

static Refusal push_data(const uint32_t *words) {
  const uint8_t *bytes = (const uint8_t *)words;
  uint32_t crc = 0;
  for (uint8_t at = 0; at < 4 * (DATA_VALUES - 1); at++) crc = crc_add(crc, bytes[at]);
  if (crc != words[DATA_VALUES - 1]) return F("bad checksum");
  if (words[0] >= arriving.size) return F("outside the load");
  for (uint8_t at = 0; at < 4 * CHUNK_WORDS; at++) store_write(words[0] + at, bytes[4 + at]);
  return NULL;
}

// With no push open there is nothing to do, so the PC may repeat a "done" whose reply it missed.
static Refusal push_done() {
  if (!push_is_open()) return NULL;
  if (!slot_is_whole(arriving)) return F("bad checksum");
  store_write_held_back();
  if (!slot_can_run(arriving)) return F("not for this sketch: flash this model");
  store_keep_arrived();
  push_close();
  return NULL;
}

static Refusal push_step(const Line &line) {
  if (line.command == COMMAND_DATA) return push_data(line.words);
  current_is_new = true;  // each of the other steps may change which model answers
  link_has_answer = false;
  current_reset();
  if (line.command == COMMAND_LOAD) return push_load(line.words);
  if (line.command == COMMAND_DONE) return push_done();
  push_close();
  store_forget();
  return NULL;
}
#else
static bool push_is_open() {
  return false;
}

static void push_close() {}

static Refusal push_step(const Line &line) {
  return line.command == COMMAND_FORGET ? NULL : F("no room: flash this model");
}
#endif

#if SKETCH_WINDOWS
static uint32_t link_samples_fed;  // by the PC, since `reset`
static bool link_fed_a_window;     // on this line, whose further samples are then left out

// A `feed` has any number of samples. Each is taken as it comes; the answer waits for the end.
static void link_feed_from(Line *line) {
  if (line->command != COMMAND_FEED) link_fed_a_window = false;
  if (line->command != COMMAND_FEED || line->count != line->wanted) return;
  line->count = 0;
  if (!link_paused || line->has_bad_value || link_fed_a_window) return;
  link_fed_a_window = current_add(line->numbers);
  link_samples_fed++;
}

// Apart, so that the features are not on the stack while the model runs.
static __attribute__((noinline)) void link_print_features() {
  int16_t features[SKETCH_MAX_FEATURES];
  current_features(features);
  for (size_t at = 0; at < current_feature_count(); at++) {
    link_write(' ');
    print_whole(features[at]);
  }
}

static void link_print_fed() {
  link_write(' ');
  print_decimal(link_samples_fed, 0);
  if (!link_fed_a_window) return;
  link_fed_a_window = false;
  float outputs[SKETCH_MAX_OUTPUTS];
  print_exact_answer(current_conclude(outputs), outputs);
  link_print_features();
}
#endif

static Refusal carry_out(const Line &line) {
  size_t wanted = line.wanted;
  if (line.command == COMMAND_UNKNOWN) return F("not a command: type help");
#if SKETCH_WINDOWS
  if (line.command == COMMAND_FEED) wanted = 0;  // its whole samples have been taken
  else if (link_takes_inputs(line.command)) return F("this model takes windows: use feed");
#endif
  if (wanted != line.count) return F("wrong number of values");
  if (line.has_bad_value) return F("bad value");
  switch (line.command) {
#if SKETCH_WINDOWS
    case COMMAND_FEED: return link_paused ? NULL : F("reset first");
    case COMMAND_RESET:
      current_reset();
      link_samples_fed = 0;
      link_paused = true;
      return NULL;
#endif
    case COMMAND_INFER:
    case COMMAND_EXACT: return current_outputs() ? NULL : F("no model yet: push or flash one");
    case COMMAND_STREAM: streaming = line.words[0]; return NULL;
    case COMMAND_PAUSE:
    case COMMAND_RESUME: link_paused = line.command == COMMAND_PAUSE; return NULL;
    case COMMAND_ID:
    case COMMAND_HELP: return NULL;
    default: return push_step(line);
  }
}

static void print_model_keys() {
  const char *keys = KEYS;
  char gap = ' ';
  for (size_t at = 0; at < SKETCH_INPUTS; at++) {
    bool is_taken = current_takes(at);
    if (is_taken) link_write(gap), gap = ',';
    for (char letter; (letter = pgm_read_byte(keys++)) && letter != ',';)
      if (is_taken) link_write(letter);
  }
}

static void print_result(const Line &line) {
  if (link_takes_inputs(line.command)) {
#if SKETCH_WINDOWS
    link_print_fed();
#else
    float outputs[SKETCH_MAX_OUTPUTS];
    int label = current_answer(line.numbers, outputs);
    if (line.command == COMMAND_INFER) print_answer(label, outputs);
    else print_exact_answer(label, outputs);
#endif
  } else if (line.command == COMMAND_HELP) {
    link_print(F(" id | stream on | stream off | forget |"));
    link_print(SKETCH_WINDOWS ? F(" reset | feed") : F(" infer"));
    print_model_keys();
  } else if (line.command != COMMAND_DATA && line.command < COMMAND_PAUSE) {
    print_identity();
  }
}

static void reply_to(const Line &line) {
#if SKETCH_LEARNS
  if (link_learner::teaching_replies_to(line)) return;
#endif
  Refusal refusal = carry_out(line);
  link_print(refusal ? F("error ") : F("ok "));
  link_print((const __FlashStringHelper *)COMMAND_NAMES[line.command]);
  if (refusal) {
    link_write(' ');
    link_print(refusal);
  } else {
    print_result(line);
  }
  link_end_line();
}
