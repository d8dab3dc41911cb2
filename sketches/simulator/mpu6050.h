/* An MPU-6050 motion sensor, after InvenSense's register map: sleep, reset and standby, the sample
 * rate, both ranges, the status bits and the FIFO. It has no INT pin, no self-test and no DMP, and
 * its low-pass setting changes the rate but filters nothing, so that a recording arrives unchanged.
 *
 * The world gives three accelerations in g and three turn rates in degrees a second. Samples fall
 * due on the sensor's own clock, and are fetched when a transfer could first tell the difference.
 */

#pragma once

#include "i2c_bus.h"

enum {
  MPU_SMPLRT_DIV = 0x19,
  MPU_CONFIG = 0x1A,
  MPU_GYRO_CONFIG = 0x1B,
  MPU_ACCEL_CONFIG = 0x1C,
  MPU_FIFO_EN = 0x23,
  MPU_INT_PIN_CFG = 0x37,
  MPU_INT_ENABLE = 0x38,
  MPU_INT_STATUS = 0x3A,
  MPU_DATA = 0x3B, /* seven words, high byte first: accelerations, temperature, turn rates */
  MPU_DATA_END = 0x49,
  MPU_EXT_SENS_DATA_END = 0x61,
  MPU_SIGNAL_PATH_RESET = 0x68,
  MPU_USER_CTRL = 0x6A,
  MPU_PWR_MGMT_1 = 0x6B,
  MPU_PWR_MGMT_2 = 0x6C,
  MPU_FIFO_COUNT_H = 0x72,
  MPU_FIFO_COUNT_L = 0x73,
  MPU_FIFO_R_W = 0x74,
  MPU_WHO_AM_I = 0x75,
};
enum { MPU_DATA_READY = 0x01, MPU_FIFO_OVERFLOW = 0x10 };  /* in INT_ENABLE and INT_STATUS */
enum { MPU_ANY_READ_CLEARS = 0x10 };                       /* in INT_PIN_CFG */
enum { MPU_USE_FIFO = 0x40, MPU_FIFO_RESET = 0x04, MPU_RESETS = 0x07 }; /* in USER_CTRL */
enum { MPU_DEVICE_RESET = 0x80, MPU_SLEEP = 0x40, MPU_NO_TEMPERATURE = 0x08 }; /* in PWR_MGMT_1 */
enum { MPU_FIFO_SIZE = 1024, MPU_WORDS = 7, MPU_TEMPERATURE_WORD = 3 };

static struct {
  uint8_t registers[128], next;
  uint8_t fifo[MPU_FIFO_SIZE];
  unsigned fifo_start, fifo_count;
  avr_cycle_count_t ticked_at; /* when the latest sample fell due */
  bool is_unfetched;           /* that sample */
} mpu;

static void mpu_power_on(void) {
  memset(&mpu, 0, sizeof mpu);
  mpu.registers[MPU_PWR_MGMT_1] = MPU_SLEEP;
  mpu.registers[MPU_WHO_AM_I] = 0x68;
}

static void mpu_flag(uint8_t event) {
  mpu.registers[MPU_INT_STATUS] |= event & mpu.registers[MPU_INT_ENABLE];
}

static void mpu_store(int word, double count) {
  count += count < 0 ? -0.5 : 0.5;
  int16_t whole = count >= 32767 ? 32767 : count <= -32768 ? -32768 : count;
  mpu.registers[MPU_DATA + 2 * word] = (uint16_t)whole >> 8;
  mpu.registers[MPU_DATA + 2 * word + 1] = whole & 0xFF;
}

static bool mpu_fetch_sample(void) {
  static const double counts_per_degree[] = {131, 65.5, 32.8, 16.4};
  double values[6];
  if (!world_measure("mpu6050", mpu.ticked_at, values, 6)) return false;
  double per_g = 16384 >> (mpu.registers[MPU_ACCEL_CONFIG] >> 3 & 3);
  double per_degree = counts_per_degree[mpu.registers[MPU_GYRO_CONFIG] >> 3 & 3];
  for (int axis = 0; axis < 6; axis++) {
    bool stands_by = mpu.registers[MPU_PWR_MGMT_2] & 0x20 >> axis;
    mpu_store(axis + axis / 3, stands_by ? 0 : values[axis] * (axis < 3 ? per_g : per_degree));
  }
  if (!(mpu.registers[MPU_PWR_MGMT_1] & MPU_NO_TEMPERATURE))
    mpu_store(MPU_TEMPERATURE_WORD, (25 - 36.53) * 340);
  mpu.is_unfetched = false;
  return true;
}

static uint8_t mpu_fifo_take(void) {
  if (mpu.fifo_count) {
    mpu.registers[MPU_FIFO_R_W] = mpu.fifo[mpu.fifo_start++ % MPU_FIFO_SIZE];
    mpu.fifo_count--;
  }
  return mpu.registers[MPU_FIFO_R_W]; /* an empty FIFO gives its last byte again */
}

static void mpu_fifo_add(uint8_t byte) {
  if (mpu.fifo_count == MPU_FIFO_SIZE) {
    mpu.fifo_start++, mpu.fifo_count--;
    mpu_flag(MPU_FIFO_OVERFLOW);
  }
  mpu.fifo[(mpu.fifo_start + mpu.fifo_count++) % MPU_FIFO_SIZE] = byte;
}

static bool mpu_catch_up(void) {
  static const uint8_t fifo_bits[MPU_WORDS] = {0x08, 0x08, 0x08, 0x80, 0x40, 0x20, 0x10};
  uint8_t *registers = mpu.registers, filter = registers[MPU_CONFIG] & 7;
  uint32_t period = CYCLES_PER_MS / (filter % 7 ? 1 : 8) * (1 + registers[MPU_SMPLRT_DIV]);
  if (registers[MPU_PWR_MGMT_1] & MPU_SLEEP) mpu.ticked_at = chip->cycle;

  uint8_t queued = registers[MPU_USER_CTRL] & MPU_USE_FIFO ? registers[MPU_FIFO_EN] : 0;
  uint64_t due = (chip->cycle - mpu.ticked_at) / period, kept = queued ? MPU_FIFO_SIZE : 1;
  if (due > kept) mpu.ticked_at += (due - kept) * period; /* the others left no trace */
  while (chip->cycle - mpu.ticked_at >= period) {
    mpu.ticked_at += period;
    mpu.is_unfetched = true;
    mpu_flag(MPU_DATA_READY);
    if (queued && !mpu_fetch_sample()) return false;
    for (int at = 0; at < 2 * MPU_WORDS; at++)
      if (queued & fifo_bits[at / 2]) mpu_fifo_add(registers[MPU_DATA + at]);
  }
  return true;
}

/* The data registers stand still during a transfer, so a burst reads one sample. */
static bool mpu_begin(bool is_read) {
  if (!mpu_catch_up()) return false;
  bool at_data = mpu.next >= MPU_DATA && mpu.next < MPU_DATA_END;
  return !(is_read && at_data && mpu.is_unfetched) || mpu_fetch_sample();
}

static void mpu_select(uint8_t byte) { mpu.next = byte % sizeof mpu.registers; }

static uint8_t mpu_step(void) {
  uint8_t index = mpu.next;
  if (index != MPU_FIFO_R_W) mpu_select(index + 1);
  return index;
}

static void mpu_write(uint8_t byte) {
  uint8_t index = mpu_step();
  bool is_read_only = (index >= MPU_INT_STATUS && index < MPU_EXT_SENS_DATA_END) ||
                      index == MPU_SIGNAL_PATH_RESET || index >= MPU_FIFO_COUNT_H;
  if (index == MPU_PWR_MGMT_1 && byte & MPU_DEVICE_RESET) {
    mpu_power_on();
  } else if (index == MPU_USER_CTRL) {
    if (byte & MPU_FIFO_RESET) mpu.fifo_count = 0;
    mpu.registers[index] = byte & ~MPU_RESETS;
  } else if (index == MPU_FIFO_R_W) {
    mpu_fifo_add(byte);
  } else if (!is_read_only) {
    mpu.registers[index] = byte;
  }
}

static uint8_t mpu_read(void) {
  uint8_t index = mpu_step(), *registers = mpu.registers;
  if (index == MPU_DATA && mpu.is_unfetched) mpu_fetch_sample(); /* in a burst from INT_STATUS */
  if (index == MPU_FIFO_COUNT_H) {
    registers[MPU_FIFO_COUNT_H] = mpu.fifo_count >> 8;
    registers[MPU_FIFO_COUNT_L] = mpu.fifo_count & 0xFF;
  }
  uint8_t byte = index == MPU_FIFO_R_W ? mpu_fifo_take() : registers[index];
  if (index == MPU_INT_STATUS || registers[MPU_INT_PIN_CFG] & MPU_ANY_READ_CLEARS)
    registers[MPU_INT_STATUS] = 0;
  return byte;
}

static I2cChip mpu6050 = {.name = "mpu6050",
                          .address = 0x68,
                          .power_on = mpu_power_on,
                          .begin = mpu_begin,
                          .select = mpu_select,
                          .write = mpu_write,
                          .read = mpu_read};
