// Reads analog inputs: one for each of SKETCH_SENSOR_PINS in settings.h.

#pragma once

#include "serial_link.h"

bool read_sensor(float *inputs) {
  static const uint8_t pins[SKETCH_INPUTS] = {SKETCH_SENSOR_PINS};
  for (uint8_t at = 0; at < SKETCH_INPUTS; at++) {
    // The pins share one converter. After a weak source, such as a flex sensor's divider, its
    // first reading still holds some of the last pin's voltage.
    if (SKETCH_INPUTS > 1) analogRead(pins[at]);
    inputs[at] = analogRead(pins[at]);
  }
  return true;
}
