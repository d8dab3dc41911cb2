// As much of an Arduino core as a sketch needs, for QEMU's micro:bit: a Cortex-M0 with no EEPROM.

#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../host/plain_memory.h"

inline volatile uint32_t &uart(uint32_t at) { return *(volatile uint32_t *)(0x40002000 + at); }
inline volatile uint32_t &timer(uint32_t at) { return *(volatile uint32_t *)(0x40008000 + at); }
enum { START_RX = 0, START_TX = 8, RX_READY = 0x108, TX_READY = 0x11C, ENABLE = 0x500 };
enum { RX_DATA = 0x518, TX_DATA = 0x51C };
enum { START = 0, CAPTURE = 0x40, WIDTH = 0x508, PRESCALER = 0x510, CAPTURED = 0x540 };

inline uint32_t micros() { return timer(CAPTURE) = 1, +timer(CAPTURED); }
inline uint32_t millis() { return micros() / 1000; }
inline void yield() {}

enum { A0 = 14, A1, A2 };
inline int analogRead(uint8_t pin) { return 50 * (pin - A0 + 1); }

inline struct {
  void begin(long) { uart(ENABLE) = 4, uart(START_RX) = 1, uart(START_TX) = 1; }
  explicit operator bool() { return true; }
  int availableForWrite() { return 0; }
  int read() { return uart(RX_READY) ? (uart(RX_READY) = 0, uart(RX_DATA)) : -1; }
  void write(uint8_t byte) {
    uart(TX_READY) = 0, uart(TX_DATA) = byte;
    while (!uart(TX_READY)) {}
  }
} Serial;
