/* A TCS34725 colour sensor. The world gives clear, red, green and blue, as they are counted in
 * 50 ms at a gain of 4. */

#pragma once

#include "i2c_bus.h"

enum { TCS_ENABLE = 0x00, TCS_ATIME = 0x01, TCS_CONTROL = 0x0F, TCS_ID = 0x12 };
enum { TCS_STATUS = 0x13, TCS_DATA = 0x14 };
enum { TCS_PART = 0x44, TCS_COMMAND_BIT = 0x80, TCS_POWERED_AND_MEASURING = 0x03 };

static struct {
  uint8_t registers[32], next;
  avr_cycle_count_t enabled_at, measured_at;
} tcs;

static void tcs_power_on(void) {
  memset(&tcs, 0, sizeof tcs);
  tcs.registers[TCS_ATIME] = 0xFF;
  tcs.registers[TCS_ID] = TCS_PART;
}

/* Fills in the data registers, once the sensor has been on for one integration time. */
static bool tcs_begin(bool is_read) {
  static const uint32_t gains[] = {1, 4, 16, 60};
  uint8_t *registers = tcs.registers;
  uint32_t steps = 256 - registers[TCS_ATIME]; /* of 2.4 ms, each adding up to 1024 counts */
  uint32_t ceiling = steps < 64 ? steps * 1024 : 65535;
  bool is_on = (registers[TCS_ENABLE] & TCS_POWERED_AND_MEASURING) == TCS_POWERED_AND_MEASURING;
  if (!is_read || tcs.next < TCS_STATUS || !is_on) return true;
  /* A driver may fetch the four counts one by one, and must get those of one measurement. */
  if (ms_since(tcs.enabled_at) < steps * 2.4 || ms_since(tcs.measured_at) < 2.4) return true;

  double light[4];
  if (!world_measure("tcs34725", chip->cycle, light, 4)) return false;
  tcs.measured_at = chip->cycle;
  registers[TCS_STATUS] = 1;
  for (int channel = 0; channel < 4; channel++) {
    uint32_t count = light[channel] * steps * gains[registers[TCS_CONTROL] & 3] / (21 * 4);
    if (count > ceiling) count = ceiling;
    registers[TCS_DATA + 2 * channel] = count & 0xFF;
    registers[TCS_DATA + 2 * channel + 1] = count >> 8;
  }
  return true;
}

static void tcs_select(uint8_t byte) {
  if (byte & TCS_COMMAND_BIT) tcs.next = byte % sizeof tcs.registers;
}

static void tcs_write(uint8_t byte) {
  uint8_t index = tcs.next++ % sizeof tcs.registers;
  if (index < TCS_ID) tcs.registers[index] = byte;
  if (index == TCS_ENABLE) tcs.enabled_at = chip->cycle;
}

static uint8_t tcs_read(void) { return tcs.registers[tcs.next++ % sizeof tcs.registers]; }

static I2cChip tcs34725 = {.name = "tcs34725",
                           .address = 0x29,
                           .power_on = tcs_power_on,
                           .begin = tcs_begin,
                           .select = tcs_select,
                           .write = tcs_write,
                           .read = tcs_read};
