// An Uno's EEPROM, as an array that the sanitizers watch, on a supply that can fail.

#pragma once

#include <stdint.h>
#include <stdlib.h>

#ifndef EEPROM_SIZE
#define EEPROM_SIZE 1024
#endif

inline uint8_t eeprom[EEPROM_SIZE];
inline long writes_until_power_fails = -1;

inline bool eeprom_is_ready() { return true; }
inline uint8_t eeprom_read_byte(const uint8_t *address) { return eeprom[(size_t)address]; }

inline void eeprom_update_byte(uint8_t *address, uint8_t value) {
  if (eeprom[(size_t)address] == value) return;
  eeprom[(size_t)address] = 0xFF;  // a write erases the byte first
  if (writes_until_power_fails-- == 0) exit(0);
  eeprom[(size_t)address] = value;
}

inline void eeprom_read_block(void *bytes, const void *address, size_t count) {
  for (size_t at = 0; at < count; at++) ((uint8_t *)bytes)[at] = eeprom[(size_t)address + at];
}
