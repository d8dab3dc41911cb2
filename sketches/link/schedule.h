// Waiting: for the next reading or for a while, and answering the PC in the meantime.

#pragma once

#ifdef __AVR__
#include <avr/sleep.h>
#endif

#include "commands.h"

const uint32_t LINK_PERIOD = 1e6 / SKETCH_RATE + 0.5;  // in microseconds, as are the next two
const uint32_t LINK_FIRST_WAIT = LINK_PERIOD < 100000 ? LINK_PERIOD : 100000;
// A reading that is late by less than this is still taken, and the next ones catch up.
const int32_t LINK_MOST_LATE = LINK_PERIOD > 25000 ? LINK_PERIOD : 25000;
const uint16_t LINK_LONGEST_PAUSE = 2000;  // milliseconds of silence, before the PC is given up on

static Line link_line;
static uint32_t link_last_heard;
static uint32_t link_reading_time;  // in milliseconds, when the last wait ended
static uint32_t link_reading_due;   // in microseconds
static bool link_has_schedule = false;

inline void link_notice(const __FlashStringHelper *text) {
  static uint32_t last_time = -1000;
  if (!streaming || millis() - last_time < 1000) return;
  last_time = millis();
  Serial.print(F("# "));
  Serial.println(text);
}

static void link_say_ready() {
  Serial.print(F("ready"));
  print_identity();
  Serial.println();
}

// Most boards restart when the PC opens their port. One with native USB has to watch for it.
static void link_greet() {
  static bool was_open = false;
  bool is_open = (bool)Serial;
  if (is_open && !was_open) link_say_ready();
  was_open = is_open;
}

// Handles one byte from the PC. False if there was none.
static bool link_listen() {
  int byte = Serial.read();
  if (byte < 0) return false;
  bool is_whole = line_take(&link_line, byte);
  if (is_whole) reply_to(link_line);
  if (line_is_promising(&link_line)) link_last_heard = millis();
  if (is_whole) line_clear(&link_line);
  return true;
}

// Rests until a byte comes in, or for about a millisecond.
static void link_rest() {
#if SKETCH_EEPROM
  store_tidy();
#endif
#ifdef __AVR__
  sleep_mode();
#else
  yield();
#endif
}

// The board can buffer only 63 bytes, so it does nothing else during a push or a `pause`.
static void link_sit_out_pause() {
  while ((link_paused || push_is_open()) && millis() - link_last_heard < LINK_LONGEST_PAUSE) {
    link_has_schedule = false;
    if (!link_listen()) link_rest();
  }
  link_paused = false;
  if (push_is_open()) {
    push_close();
    line_take(&link_line, '\n');  // ends the line that the cut may have left open
    line_clear(&link_line);
    Serial.println(F("# push cut short"));
    link_say_ready();
  }
}

// Even a sketch with no time to spare takes what has come, or it could never be reached.
static void link_take_waiting_bytes() {
  for (uint8_t left = 64; left && link_listen(); left--) {}
  link_sit_out_pause();
}

inline void link_wait(uint32_t milliseconds) {
  uint32_t start = millis();
  link_greet();
  link_take_waiting_bytes();
  while (millis() - start < milliseconds) {
    if (link_listen()) link_sit_out_pause();
    else link_rest();
  }
  link_has_schedule = false;
  link_reading_time = millis();
}

// Each reading is due one period after the last was due, however long the work in between took.
inline void link_wait_for_reading() {
  link_keeps_rate = true;
  link_greet();
  link_take_waiting_bytes();
  int32_t left;
  for (;;) {
    if (!link_has_schedule) link_reading_due = micros() + LINK_FIRST_WAIT;
    link_has_schedule = true;
    left = link_reading_due - micros();
    if (left <= 0) break;
    if (link_listen()) link_sit_out_pause();
    else if (left > 1100) link_rest();  // any nearer, and it might oversleep
  }
  if (-left >= LINK_MOST_LATE) {
    link_notice(F("too slow: readings are being missed; lower the rate, or do less in loop()"));
    link_reading_due = micros();
  }
  link_reading_due += LINK_PERIOD;
  link_reading_time = millis();
}
