// Waiting: for the next reading or for a while, and answering the PC in the meantime.

#pragma once

#include "commands.h"

#ifdef LINK_CAN_SLEEP
#include <avr/sleep.h>
#endif

const uint32_t LINK_FIRST_WAIT = LINK_PERIOD < 100000 ? LINK_PERIOD : 100000;  // in microseconds
const uint16_t LINK_LONGEST_PAUSE = 2000;  // milliseconds of silence, before the PC is given up on
const uint8_t LINK_LONGEST_DEAF = 250;     // milliseconds that the PC may wait for the queue

static Line link_line;
static uint32_t link_last_heard;
static uint32_t link_reading_time;  // in milliseconds, of the reading that loop() has now
static const __FlashStringHelper *link_sensor_notice;

inline void link_notice(const __FlashStringHelper *text) {
  static uint32_t last_time = -1000;
  if (link_is_in_sensor) {  // which may be in the middle of a line
    link_sensor_notice = text;
    return;
  }
  if (!streaming || millis() - last_time < 1000) return;
  last_time = millis();
  link_print(F("# "));
  link_print(text);
  link_end_line();
}

static void link_say_too_slow() {
  link_notice(F("too slow: readings are being missed; lower the rate, or do less in loop()"));
}

static void link_say_ready() {
  link_print(F("ready"));
  print_identity();
  link_end_line();
}

// Most boards restart when the PC opens their port. One with native USB has to watch for it.
static void link_greet() {
  static uint8_t greeted = 0;
  uint8_t opened = link_port_opened();
  if (opened > greeted) link_say_ready();
  greeted = opened;
}

// Handles one byte from the PC. False if there was none.
static bool link_listen() {
#if SKETCH_LEARNS
  if (link_learner::teaching_is_busy()) return false;
#endif
  int byte = LINK_PORT(read());
  if (byte < 0) return false;
  bool is_whole = line_take(&link_line, byte);
#if SKETCH_WINDOWS
  link_feed_from(&link_line);
#endif
  if (is_whole) reply_to(link_line);
  if (link_paused || push_is_open()) link_has_schedule = false;
  if (line_is_promising(&link_line)) link_last_heard = millis();
  if (is_whole) line_clear(&link_line);
  return true;
}

// Rests until a byte comes in, or for about a millisecond.
static void link_rest() {
#if SKETCH_EEPROM
  store_tidy();
#endif
#ifdef LINK_CAN_SLEEP
  sleep_mode();
#else
  yield();
#endif
}

// The board can buffer only 63 bytes, so it does nothing else during a push or a `pause`.
static void link_sit_out_pause() {
  while ((link_paused || push_is_open()) && millis() - link_last_heard < LINK_LONGEST_PAUSE)
    if (!link_listen()) link_rest();
  link_paused = false;
  if (push_is_open()) {
    push_close();
    line_take(&link_line, '\n');  // ends the line that the cut may have left open
    line_clear(&link_line);
    link_print(F("# push cut short\r\n"));
    link_say_ready();
  }
}

// Even a sketch with no time to spare takes what has come, or it could never be reached.
static void link_take_waiting_bytes() {
  for (uint8_t left = 64; left && link_listen(); left--) {}
  link_sit_out_pause();
}

// Rests, unless the next reading is so near that it might oversleep.
static void link_idle() {
  if (link_listen()) link_sit_out_pause();
  else if (!link_has_schedule || (int32_t)(link_reading_due - micros()) > 1100) link_rest();
}

static void link_start_schedule() {
  link_reading_due = micros() + LINK_FIRST_WAIT;
  link_has_schedule = true;
}

inline void link_wait(uint32_t milliseconds) {
  uint32_t start = millis();
  if (link_is_in_sensor) {
    while (millis() - start < milliseconds) yield();
    return;
  }
  if (!SKETCH_QUEUE) link_has_schedule = false;
  link_greet();
  link_take_waiting_bytes();
  while (millis() - start < milliseconds) {
    link_sample_if_due();
    link_idle();
  }
  if (!link_has_schedule) link_reading_time = millis();
}

// Each reading is due one period after the last was due, however long the work in between took.
#if SKETCH_QUEUE
// A reply takes longer than a reading, so the queue empties between one command and the next.
static void link_wait_for_queue() {
  static uint32_t last_listened;
  link_greet();
  for (;;) {
    if (!link_has_schedule) {
      link_start_schedule();
      link_queue_length = 0;
      link_readings_due = LINK_BREAK;
    }
    link_sample_if_due();
    if (link_queue_length && millis() - last_listened < LINK_LONGEST_DEAF) return;
    if (link_queue_length) link_take_waiting_bytes();
    else link_idle();
    last_listened = millis();
  }
}

inline bool link_next_reading(LinkSensor sensor, float *inputs) {
  link_keeps_rate = true;
  link_sensor = sensor;
  link_wait_for_queue();

  const LinkReading &reading = link_queue[link_queue_first];
  memcpy(inputs, reading.inputs, sizeof reading.inputs);
  link_reading_time = reading.time;
  bool is_good = reading.is_good;
  link_queue_length--;
  if (++link_queue_first == SKETCH_QUEUE) link_queue_first = 0;

  if (link_readings_due < LINK_BREAK - 1) link_readings_due++;
  if (link_has_missed) {
    link_has_missed = false;
    link_readings_due = LINK_BREAK;
    link_say_too_slow();
  }
  if (SKETCH_WINDOWS && link_readings_due > LINK_MOST_REPEATS) link_has_answer = false;
  if (const __FlashStringHelper *text = link_sensor_notice) {
    link_sensor_notice = NULL;
    link_notice(text);
  }
  return is_good;
}
#else
inline bool link_next_reading(LinkSensor sensor, float *inputs) {
  link_keeps_rate = true;
  link_greet();
  link_take_waiting_bytes();
  int32_t late;
  for (;;) {
    if (!link_has_schedule) link_start_schedule();
    late = micros() - link_reading_due;
    if (late >= 0) break;
    link_idle();
  }
  if (late >= LINK_MOST_LATE) {
    link_say_too_slow();
    link_reading_due = micros();
  }
  link_reading_due += LINK_PERIOD;
  link_reading_time = millis();
  bool is_good = sensor(inputs);
#if SKETCH_LEARNS
  link_learner::teaching_take(is_good ? inputs : NULL);
#endif
  return is_good;
}
#endif
