// Compiled into a sketch with a custom sensor, for the simulator only, which has no such sensor.
// The sketch's read_sensor is renamed own_read_sensor. Until that gives a reading, and throughout
// a replay, readings come from stand_in_port.h.

#include <avr/io.h>

bool own_read_sensor(float *inputs);

bool read_sensor(float *inputs) {
#ifndef IS_REPLAY
  static bool own_works = false;
  if (own_read_sensor(inputs)) return own_works = true;
  if (own_works) return false;
#endif
  uint8_t *next = (uint8_t *)inputs;
  for (GPIOR2 = 1; GPIOR2;) *next++ = GPIOR1;
  return next != (uint8_t *)inputs;
}
