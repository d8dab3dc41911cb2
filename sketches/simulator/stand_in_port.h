/* The other end of stand_in.cpp, in two registers that no peripheral uses. A write to GPIOR2 takes
 * a reading. GPIOR1 then gives the bytes of its floats, and GPIOR2 says whether any are left. */

#pragma once

#include "world.h"

enum { GPIOR1 = 0x4A, GPIOR2 = 0x4B, MOST_KEYS = 1024 };

static struct {
  float values[MOST_KEYS];
  size_t length, next; /* in bytes */
} stand_in;

static void stand_in_on_write(avr_t *avr, avr_io_addr_t address, uint8_t value, void *context) {
  (void)address, (void)value, (void)context;
  double values[MOST_KEYS];
  int count = world_measure("custom", avr->cycle, values, MOST_KEYS);
  for (int at = 0; at < count; at++) stand_in.values[at] = values[at];
  stand_in.length = count * sizeof(float);
  stand_in.next = 0;
}

static uint8_t stand_in_on_read(avr_t *avr, avr_io_addr_t address, void *context) {
  (void)avr, (void)context;
  bool has_more = stand_in.next < stand_in.length;
  return address == GPIOR1 && has_more ? ((uint8_t *)stand_in.values)[stand_in.next++] : has_more;
}

static void stand_in_attach(void) {
  avr_register_io_write(chip, GPIOR2, stand_in_on_write, NULL);
  avr_register_io_read(chip, GPIOR1, stand_in_on_read, NULL);
  avr_register_io_read(chip, GPIOR2, stand_in_on_read, NULL);
}
