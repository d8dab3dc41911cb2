// Text and numbers. Serial.print() keeps two decimals of a float and gives up on a large one.

#pragma once

#include "board.h"
#include "sampling.h"

// Once its buffer is full, Serial takes the wire's own time over each byte.
static void link_write(uint8_t byte) {
  link_sample_if_due();
  LINK_PORT(write(byte));
}

static void link_print(const __FlashStringHelper *text) {
  for (const char *at = (const char *)text; uint8_t byte = pgm_read_byte(at); at++)
    link_write(byte);
}

inline void link_end_line() {
  link_print(F("\r\n"));
}

static void print_hex(uint32_t value) {
  for (int8_t shift = 28; shift >= 0; shift -= 4) {
    uint8_t digit = value >> shift & 15;
    link_write(digit < 10 ? '0' + digit : 'a' - 10 + digit);
  }
}

// Prints `digits` with a point before the last `decimals` of them, and no zeros trailing it.
// It subtracts, since an AVR takes 600 cycles to divide.
static void print_decimal(uint32_t digits, uint8_t decimals) {
  static const uint32_t powers[] PROGMEM = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000,
  };
  bool has_begun = false;
  for (int8_t place = 9; place >= decimals || digits; place--) {
    uint32_t power = pgm_read_dword(&powers[place]);
    uint8_t digit = '0';
    for (; digits >= power; digits -= power) digit++;
    has_begun |= digit != '0' || place == decimals;
    if (place + 1 == decimals) link_write('.');
    if (has_begun) link_write(digit);
  }
}

static void print_whole(int number) {
  if (number < 0) link_write('-');
  print_decimal(number < 0 ? -(int32_t)number : number, 0);
}

// Whole numbers in full, and others to six significant digits.
static void print_number(float value) {
  if (isnan(value)) {
    link_print(F("nan"));
    return;
  }
  if (value < 0) {
    link_write('-');
    value = -value;
  }
  if (isinf(value)) {
    link_print(F("inf"));
    return;
  }
  if (value < 1e9f && (value >= 1e5f || value == (uint32_t)value)) {
    print_decimal(value < 1e6f ? value + 0.5f : value, 0);
    return;
  }
  int exponent = 5;
  for (; value >= 999999.5f; exponent++) value /= 10;
  for (; value < 99999.95f; exponent--) value *= 10;
  bool is_plain = exponent >= -4 && exponent <= 5;
  print_decimal(value + 0.5f, is_plain ? 5 - exponent : 5);
  if (!is_plain) {
    link_write('e');
    print_whole(exponent);
  }
}
