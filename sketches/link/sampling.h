// Reads the sensor on time, whatever the sketch is busy with.
//
// Printing a line, replying to a command or running the model can take longer than the time
// between two readings. Each of them calls link_sample_if_due() as it goes, and the readings wait
// in a queue until loop() asks for them. No interrupt is used, so a sensor's function may call any
// library, and the timers stay free for servos and tones.

#pragma once

#include <Arduino.h>

static void link_sample_if_due();
#define LINK_YIELD link_sample_if_due  // settings.h hands it to the models

#include "settings.h"

typedef bool (*LinkSensor)(float *inputs);

const uint32_t LINK_PERIOD = 1e6 / SKETCH_RATE + 0.5;  // in microseconds

static uint32_t link_reading_due __attribute__((unused));  // in microseconds
static bool link_has_schedule __attribute__((unused)) = false;

#if SKETCH_QUEUE
const int32_t LINK_MOST_LATE = LINK_PERIOD + 2000;  // any later, and a reading counts as missed

struct LinkReading {
  float inputs[SKETCH_INPUTS];
  uint32_t time;  // in milliseconds
  bool is_good;
};

static LinkReading link_queue[SKETCH_QUEUE];
static uint8_t link_queue_first, link_queue_length;
static LinkSensor link_sensor;

// Readings that fell due since the model last had one. After a gap of unknown length, it is BREAK.
const uint8_t LINK_BREAK = 255, LINK_MOST_REPEATS = 3;
static uint8_t link_readings_due __attribute__((unused));

static bool link_is_in_sensor = false, link_has_missed = false;

static void link_sample(int32_t late) {
  static bool sensor_worked = false;
  if (late >= LINK_MOST_LATE || link_queue_length == SKETCH_QUEUE) {
    link_has_missed = true;
    link_queue_length = 0;  // the model cannot use them across the gap
    link_reading_due += late;
  }
  uint8_t place = link_queue_first + link_queue_length++;
  LinkReading &reading = link_queue[place < SKETCH_QUEUE ? place : place - SKETCH_QUEUE];
  reading.time = millis();
  link_is_in_sensor = true;
  reading.is_good = link_sensor(reading.inputs);
  link_is_in_sensor = false;
  link_reading_due += LINK_PERIOD;
  // A sensor may take its time to start, or to fail. The readings then count from the end of that.
  bool is_steady = sensor_worked && reading.is_good;
  if (!is_steady && (int32_t)(micros() - link_reading_due) > 0) {
    link_reading_due = micros() + LINK_PERIOD;
    reading.time = millis();
  }
  sensor_worked = reading.is_good;
}

static void link_sample_if_due() {
  int32_t late = micros() - link_reading_due;
  if (late >= 0 && link_has_schedule && !link_is_in_sensor) link_sample(late);
}
#else
// With no queue, a reading that is late by less than this is still taken, and the next catch up.
const int32_t LINK_MOST_LATE = LINK_PERIOD > 25000 ? LINK_PERIOD : 25000;
const bool link_is_in_sensor = false;

static inline void link_sample_if_due() {}
#endif
