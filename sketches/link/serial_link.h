// The sketch's link to perceptui. These are the functions that a sketch calls:
//
//   link_begin()                   in setup()
//   link_next_reading(f, inputs)   in loop(): gives the next of the readings that the function f
//                                  takes SKETCH_RATE times a second, or false if f had none
//   link_wait(milliseconds)        in place of delay(): it answers the PC meanwhile
//   link_report(inputs)            prints a reading and the model's answer, and gives the label:
//                                  its index, 0 if the answer is a number, or LINK_UNKNOWN.
//                                  A model of motion gives LINK_WAITING until a window ends
//   link_set_pins()                makes the config's output pins follow that answer
//   link_notice(F("text"))         tells the user something, at most once a second
//   link_sensor_failed(F("text"))  the same, and drops the answer, which turns those pins off
//
// These look at the latest answer. They come from whichever model the board holds, pushed or not:
//
//   link_label_is(label, "red")    compares a label with a name, ignoring case
//   link_label_text(label, to, n)  puts its name in a buffer of n bytes
//   link_score(label)              how sure the model is of a label, from 0 to 1
//   link_value(0)                  the model's first number, in its own units; 1 is the second
//   link_find_label("red")         a label's index, or LINK_UNKNOWN
//   link_find_value("speed")       a number's index, or LINK_UNKNOWN

#pragma once

#include "model_calls.h"
#include "output_pins.h"
#include "schedule.h"

static int link_idle_room __attribute__((unused));  // in the buffer of bytes to send, when it is empty

inline void link_begin() {
  link_idle_room = link_port_begin(115200);
#if SKETCH_EEPROM
  store_begin();
#elif SKETCH_LEARNS
  link_learner::readings_begin();
  link_learner::buttons_begin();
#endif
}

static void link_print_reading(const float *inputs, bool with_answer) {
  const char *keys = KEYS;
  for (size_t at = 0; at < SKETCH_INPUTS; at++) {
    for (char letter; (letter = pgm_read_byte(keys++)) && letter != ',';) link_write(letter);
    link_write(':');
    print_number(inputs[at]);
    link_write(' ');
  }
  link_print(F("#ms="));
  print_decimal(link_reading_time, 0);
  if (with_answer) {
    link_print(F(" #"));
    print_answer(link_latest.label, link_latest.outputs);
  }
  link_end_line();
}

// Where the wire cannot carry every reading, some go unprinted, and all are still taken on time.
static bool link_has_time_to_print() {
#if SKETCH_QUEUE
  static bool has_skipped = false;
  const uint8_t most_waiting = SKETCH_QUEUE - SKETCH_QUEUE_RESERVE;
  if (has_skipped && link_queue_length <= most_waiting)
    link_notice(F("too slow to print every reading: lower the rate"));
  has_skipped = link_queue_length > most_waiting;
  return !has_skipped;
#else
  return true;
#endif
}

#if SKETCH_WINDOWS
// The model gets one sample for each period. A reading stands in for up to two that it did not get.
static int link_feed_reading(const float *reading) {
  uint8_t repeats = link_readings_due;
  link_readings_due = 0;
  if (!link_keeps_rate) link_notice(F("no steady rate: take readings with link_next_reading"));
  if (repeats > LINK_MOST_REPEATS) {
    if (repeats != LINK_BREAK) link_notice(F("gap in the readings: the window starts again"));
    current_reset();
    repeats = 1;
  }
  float inputs[SKETCH_INPUTS] = {};
  link_pick_inputs(reading, inputs);
  int label = LINK_WAITING;
  for (; repeats; repeats--)
    if (current_add(inputs)) {
      label = link_latest.label = current_conclude(link_latest.outputs);
      link_has_answer = true;
    }
  return label;
}

inline int link_report(const float *inputs) {
  int label = link_feed_reading(inputs);
  bool is_event = label != LINK_WAITING;
  if (streaming && (is_event || link_has_time_to_print())) link_print_reading(inputs, is_event);
  return label;
}
#else
inline int link_report(const float *inputs) {
  link_latest.label = link_answer_to_reading(inputs, link_latest.outputs);
  link_has_answer = current_outputs();
  if (!streaming) return link_latest.label;

  // At a high rate the wire may not carry an answer with each reading, and readings come first.
  bool has_room = SKETCH_RATE <= 50 || LINK_PORT(availableForWrite()) >= link_idle_room;
  if (link_has_time_to_print()) link_print_reading(inputs, link_has_answer && has_room);
  return link_latest.label;
}
#endif

inline void link_sensor_failed(const __FlashStringHelper *text) {
  link_has_answer = false;
  link_notice(text);
}
