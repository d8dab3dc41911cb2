// The readings that the board was taught. They are all that it stores, since it can learn the
// network from them again. So a lesson costs the EEPROM a few dozen bytes, and nothing else does.
//
// Storage holds two copies of an index, and then slots for readings. New readings go into slots
// that are not in use. Then the older index is replaced with one that lists them, and it counts
// once its checksum is whole. Wherever the power fails, one of the two is left.

#pragma once

#include "backprop.h"
#include "storage.h"

namespace link_learner {

struct ReadingIndex {
  uint8_t generation;
  uint8_t count[CLASSES];
  uint8_t slot[CLASSES][LEARNER_HOLDS];  // the oldest first
};

const uint8_t READING_SLOTS = CLASSES * LEARNER_HOLDS + LEARNER_LESSON;
const uint8_t INDEX_BYTES = sizeof(ReadingIndex) + 4;
const uint8_t VALUE_BYTES = sizeof(float);
const float SMALLEST_VALUE = 1e-30f, LARGEST_VALUE = 1e30f;

static_assert(2 * INDEX_BYTES + READING_SLOTS * INPUTS * VALUE_BYTES <= STORAGE_LASTING,
              "This board has too little EEPROM to keep what it is taught.");

static ReadingIndex kept;
static uint8_t trust[READING_SLOTS];  // in each reading (see support.h); 0 until it is learned

static size_t value_address(uint8_t slot, uint8_t input) {
  return 2 * INDEX_BYTES + (slot * INPUTS + input) * VALUE_BYTES;
}

static float kept_value(uint8_t label, uint8_t reading, uint8_t input) {
  return storage_read_float(value_address(kept.slot[label][reading], input));
}

// Of an index and its readings. It starts from a stamp of the sensor and the classes, so what
// another sketch left never passes.
static uint32_t index_checksum(const ReadingIndex &index) {
  uint32_t crc = crc_of(LEARNER_STAMP, &index, sizeof index);
  for (uint8_t label = 0; label < CLASSES; label++)
    for (uint8_t at = 0; at < index.count[label] && at < LEARNER_HOLDS; at++) {
      size_t start = value_address(index.slot[label][at], 0), end = start + INPUTS * VALUE_BYTES;
      while (start < end && end <= STORAGE_BYTES) crc = crc_add(crc, storage_read(start++));
    }
  return crc;
}

static void readings_begin() {
  storage_begin();
  bool has_one = false;
  for (uint8_t copy = 0; copy < 2; copy++) {
    ReadingIndex index;
    uint32_t checksum;
    storage_get(copy * INDEX_BYTES, &index, sizeof index);
    storage_get(copy * INDEX_BYTES + sizeof index, &checksum, sizeof checksum);
    if (checksum != index_checksum(index)) continue;
    if (!has_one || index.generation == (uint8_t)(kept.generation + 1)) kept = index;
    has_one = true;
  }
}

static void index_save() {
  size_t address = ++kept.generation % 2 * INDEX_BYTES;
  uint32_t checksum = index_checksum(kept);
  storage_put(address, &kept, sizeof kept);
  storage_put(address + sizeof kept, &checksum, sizeof checksum);
  storage_commit();
  storage_read(address);  // which waits until the last byte is written
}

static bool slot_is_used(uint8_t slot) {
  for (uint8_t label = 0; label < CLASSES; label++)
    if (memchr(kept.slot[label], slot, kept.count[label])) return true;
  return false;
}

// Readings that are written, and count only once `readings_keep` has listed them.
static uint8_t new_slots[LEARNER_LESSON], new_count;

// False if a value is missing or too large.
static bool readings_write(const float *values) {
  for (uint8_t input = 0; input < INPUTS; input++)
    if (!(fabs(values[input]) <= LARGEST_VALUE)) return false;
  uint8_t slot = new_count ? new_slots[new_count - 1] + 1 : 0;
  while (slot_is_used(slot)) slot++;
  new_slots[new_count++] = slot;
  trust[slot] = 0;
  for (uint8_t input = 0; input < INPUTS; input++) {
    float value = fabs(values[input]) < SMALLEST_VALUE ? 0 : values[input];
    storage_put(value_address(slot, input), &value, sizeof value);
  }
  return true;
}

// A class that is full gives up its own oldest readings, and never those of another.
static void readings_keep(uint8_t label) {
  uint8_t *slots = kept.slot[label], &count = kept.count[label];
  for (uint8_t at = 0; at < new_count; at++) {
    if (count == LEARNER_HOLDS) memmove(slots, slots + 1, --count);
    slots[count++] = new_slots[at];
  }
  new_count = 0;
  index_save();
}

// Those of one class, or of all if `label` is CLASSES.
static void readings_forget(uint8_t label) {
  bool had_any = false;
  for (uint8_t at = 0; at < CLASSES; at++)
    if (label == at || label == CLASSES) had_any |= kept.count[at], kept.count[at] = 0;
  if (had_any) index_save();
}

}  // namespace link_learner
