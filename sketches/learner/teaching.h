// Teaching the board, by its buttons or over the serial line. commands.h includes this.

#pragma once

#include "buttons.h"

namespace link_learner {

const uint16_t LESSON_PATIENCE = 2000;  // milliseconds that the sensor may give nothing

// While a class is being shown to the sensor.
static struct {
  bool is_open, was_asked;  // by a command, which waits for its reply
  uint8_t label;
  uint32_t last_time;
} lesson;
static bool must_learn = true;  // after a start, a button or the loss of a class

static void print_label(uint8_t label) {
  link_write(' ');
  link_print((const __FlashStringHelper *)LEARNER_NAMES[label]);
}

static void print_count(uint32_t count) {
  link_write(' ');
  print_decimal(count, 0);
}

static void print_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  link_print(F(" x"));
  print_hex(bits);
}

// Lists the classes of which the network gets readings wrong. False if there are none.
static bool print_missed(const __FlashStringHelper *opening) {
  bool has_any = false;
  for (uint8_t c = 0; c < CLASSES && has_learned; c++) {
    if (!is_missed[c]) continue;
    link_print(has_any ? F(",") : opening);
    link_print((const __FlashStringHelper *)LEARNER_NAMES[c]);
    has_any = true;
  }
  return has_any;
}

// The end of the board's identity.
static void print_classes() {
  link_print(F(" classes="));
  for (uint8_t c = 0; c < CLASSES; c++) {
    if (c) link_write(',');
    link_print((const __FlashStringHelper *)LEARNER_NAMES[c]);
    link_write(':');
    print_whole(kept.count[c]);
  }
  link_print(F(" holds="));
  print_whole(LEARNER_HOLDS);
  print_missed(F(" missed="));
}

static void print_network() {
  for (float value : scaling.center) print_bits(value);
  for (float value : scaling.gain) print_bits(value);
  for (auto &input : scaling.knot)
    for (float value : input) print_bits(value);
  for (float value : scaling.reach) print_bits(value);
  for (uint8_t c = 0; c < CLASSES; c++)
    for (uint8_t at = 0; at < kept.count[c]; at++) print_count(trust[kept.slot[c][at]]);
  for (auto &neuron : weights.hidden)
    for (int16_t weight : neuron) link_write(' '), print_whole(weight);
  for (auto &neuron : weights.output)
    for (int16_t weight : neuron) link_write(' '), print_whole(weight);
}

static void report_progress(uint16_t steps, int16_t error) {
  link_print(F("# learning"));
  print_count(steps);
  link_write(' ');
  print_decimal((int32_t)error * 10000 / WEIGHT_ONE, 4);
  link_end_line();
  buttons_watch();
}

// Learns, and then prints `opening` with the steps and the microseconds that it took.
static void learn_and_say(const __FlashStringHelper *opening) {
  uint32_t start = micros();
  uint16_t steps = learn(report_progress);
  uint32_t time = micros() - start;
  learned_hash = crc_of(crc_of(0, &scaling, sizeof scaling), &weights, sizeof weights);
  must_learn = link_has_answer = link_has_schedule = false;
  if (!steps) return;
  link_print(opening);
  print_count(steps);
  print_count(time);
  link_end_line();
  if (print_missed(F("# could not learn some readings of ")))
    link_print(F(": it answers unknown there\r\n"));
}

// Nobody asked for a change that a button or a start brings, so the board tells of it.
static void say_identity() {
  link_print(F("# now"));
  print_identity();
  link_end_line();
}

static void forget(uint8_t label) {
  readings_forget(label);
  has_learned = link_has_answer = link_has_schedule = false;
  must_learn = label < CLASSES;
}

static void keep_and_say(const __FlashStringHelper *opening, uint8_t label) {
  readings_keep(label);
  link_has_schedule = false;
  link_print(opening);
  print_label(label);
  print_count(kept.count[label]);
  link_end_line();
}

static void open_lesson(uint8_t label, bool was_asked) {
  lesson = {true, was_asked, label, (uint32_t)millis()};
  link_paused = false;
}

// Gets each reading of the sensor, or NULL where it gave none.
inline void teaching_take(const float *values) {
  if (!lesson.is_open) return;
  if (values && readings_write(values)) lesson.last_time = millis();
  link_has_schedule &= (int32_t)(micros() - link_reading_due) < 0;  // writing may have made it late
  if (new_count < LEARNER_LESSON && millis() - lesson.last_time < LESSON_PATIENCE) return;
  lesson.is_open = false;
  if (new_count) {
    keep_and_say(lesson.was_asked ? F("ok teach") : F("# taught"), lesson.label);
    must_learn |= !lesson.was_asked;
  } else {
    link_print(lesson.was_asked ? F("error teach") : F("# not taught:"));
    link_print(F(" no readings from the sensor\r\n"));
  }
}

// Does what is due. True while the next command has to wait for a lesson to end.
static bool teaching_is_busy() {
  buttons_watch();
  if (lesson.is_open) return true;
  uint8_t pressed = button_pressed;
  button_pressed = NO_BUTTON;
  if (pressed == TWO_BUTTONS) {
    forget(CLASSES);
    say_identity();
  } else if (pressed != NO_BUTTON && link_keeps_rate) {
    open_lesson(pressed, false);
  } else if (must_learn) {
    learn_and_say(F("# learned"));
    if (has_learned) say_identity();
  }
  return lesson.is_open;
}

static bool has_readings() {
  for (uint8_t count : kept.count)
    if (count) return true;
  return false;
}

// A line's first value, if it has any, is a class.
static Refusal teaching_refusal(const Line &line) {
  bool is_teach = line.command == COMMAND_TEACH, is_forget = line.command == COMMAND_FORGET;
  if (line.count && line.wanted && line.words[0] == CLASSES) return F("unknown label: type help");
  if (line.count != line.wanted && !(is_teach && line.count == 1) && !(is_forget && !line.count))
    return F("wrong number of values");
  if (line.has_bad_value) return F("bad value");
  if (line.command == COMMAND_LEARN && !has_readings()) return F("no readings yet: teach some");
  if (line.command == COMMAND_NETWORK && !has_learned) return F("nothing learned yet");
  if (is_teach && line.count == 1) return link_keeps_rate ? NULL : F("no steady rate");
  return is_teach && !readings_write(line.numbers + 1) ? F("value missing or too large") : NULL;
}

// False for a command that any of our sketches has.
static bool teaching_replies_to(const Line &line) {
  Command command = line.command;
  bool is_ours = command >= COMMAND_HELP && command < COMMAND_UNKNOWN;
  if (!is_ours && command != COMMAND_FORGET) return false;
  uint8_t label = line.count ? line.words[0] : CLASSES;
  Refusal refusal = teaching_refusal(line);
  if (!refusal && command == COMMAND_LEARN) return learn_and_say(F("ok learn")), true;
  if (!refusal && command == COMMAND_TEACH) {
    if (line.count == 1) open_lesson(label, true);
    else keep_and_say(F("ok teach"), label);
    return true;
  }
  if (!refusal && command == COMMAND_FORGET) forget(label);

  link_print(refusal ? F("error ") : F("ok "));
  link_print((const __FlashStringHelper *)COMMAND_NAMES[command]);
  if (refusal) {
    link_write(' ');
    link_print(refusal);
  } else if (command == COMMAND_FORGET) {
    print_identity();
  } else if (command == COMMAND_NETWORK) {
    print_network();
    link_has_schedule = false;
  } else if (command == COMMAND_READINGS) {
    for (uint8_t at = 0; at < kept.count[label]; at++)
      for (uint8_t i = 0; i < INPUTS; i++) print_bits(kept_value(label, at, i));
    link_has_schedule = false;
  } else {
    link_print(F(" id | stream on | stream off | teach LABEL | teach LABEL " SKETCH_KEYS " | learn"
                 " | forget | forget LABEL | infer " SKETCH_KEYS " | labels:"));
    for (uint8_t c = 0; c < CLASSES; c++) print_label(c);
  }
  link_end_line();
  return true;
}

}  // namespace link_learner
