// Keeps pushed weights in storage, so that a push which is cut short spoils nothing.
//
// There are two slots: one grows up from the start, the other down from the end. New weights go
// into the slot that is not in use. Only once they check out is that slot's record written, and
// then the other slot's record is struck out.
//
// Where old and new weights do not fit side by side, the old ones give way to the flashed model.
// A sketch that has none holds the overlapping bytes back in RAM until all the rest has arrived.

#pragma once

#include "storage.h"

static uint8_t pushed_byte(size_t address) {
  return address < STORAGE_BYTES ? storage_read(address) : 0;
}

#include "pushed.h"

// A record is the weights' seal, then their size. Writing its last byte makes it count.
const uint8_t RECORD_BYTES = 6;
const uint16_t STORE_START = 2 * RECORD_BYTES;
const uint16_t STORE_BYTES = STORAGE_BYTES - STORE_START;

struct Slot {
  uint8_t number;
  uint16_t size;  // 0 if there is nothing in it
  uint32_t checksum;
};
static Slot stored, arriving, discarded;

#ifdef FLASHED_HASH
const uint16_t MOST_HELD_BACK = 0;
#else
const uint16_t MOST_HELD_BACK = 512;
#endif
static uint8_t held_back[MOST_HELD_BACK + 1];  // an array cannot be empty
static uint16_t held_back_from, held_back_count;

static size_t slot_address(const Slot &slot) {
  return slot.number ? STORAGE_BYTES - slot.size : STORE_START;
}

// Uploading a sketch does not erase the storage. Checksums are kept mixed with this stamp, so that
// weights pushed to an earlier sketch do not take the place of the model in this one.
static uint32_t build_stamp() {
  uint32_t stamp = 0;
#ifdef FLASHED_HASH
  stamp = FLASHED_HASH;
#endif
  for (const char *at = PSTR(__DATE__ __TIME__); pgm_read_byte(at); at++)
    stamp = crc_add(stamp, pgm_read_byte(at));
  return stamp;
}

static void strike_out(uint8_t slot_number) {
  storage_write((slot_number + 1) * RECORD_BYTES - 1, STORAGE_ERASED);
}

// Where the byte for this address waits in RAM, or NULL if it is in storage.
static uint8_t *held_back_at(size_t address) {
  return address - held_back_from < held_back_count ? &held_back[address - held_back_from] : NULL;
}

static bool slot_is_whole(const Slot &slot) {
  uint32_t crc = 0;
  for (size_t address = slot_address(slot), left = slot.size; left--; address++)
    crc = crc_add(crc, held_back_at(address) ? *held_back_at(address) : pushed_byte(address));
  return crc == slot.checksum;
}

// One byte of the legend, which legend.h describes. Weights alone end in 0. Where a legend follows
// them, it ends in its size, in two bytes, and a 1.
static uint8_t slot_legend(const Slot &slot, size_t at) {
  size_t end = slot_address(slot) + slot.size - 3;
  uint16_t size = pushed_byte(end + 2) ? pushed_u16(end) : 0;
  return at < size ? pushed_byte(end - size + at) : 0;
}

static bool slot_can_run(const Slot &slot) {
  size_t address = slot_address(slot), inputs = pushed_blob_inputs(address), taken = SKETCH_INPUTS;
  if (inputs < SKETCH_INPUTS)
    for (size_t key = 0; key < SKETCH_INPUTS; key++) taken -= slot_legend(slot, key) != 0;
  return pushed_blob_fits(address) && inputs == taken;
}

static void store_begin() {
  storage_begin();
  for (uint8_t number = 0; number < 2 && !stored.size; number++) {
    size_t record = number * RECORD_BYTES;
    Slot slot = {number, pushed_u16(record + 4), pushed_u32(record) ^ build_stamp()};
    if (slot.size <= STORE_BYTES && slot_is_whole(slot) && slot_can_run(slot)) stored = slot;
  }
}

static uint16_t store_room() {
  bool has_it_all = !MOST_HELD_BACK || stored.size <= MOST_HELD_BACK;
  return has_it_all ? STORE_BYTES : STORE_BYTES - stored.size + MOST_HELD_BACK;
}

// Whether the weights in use will still be there after a restart.
inline bool store_lasts() {
  return STORAGE_LASTING == STORAGE_BYTES || slot_address(stored) + stored.size <= STORAGE_LASTING;
}

static void store_forget() {
  if (stored.size) discarded = stored;
  strike_out(0);
  strike_out(1);
  storage_commit();
  stored.size = 0;
}

static void store_expect(uint16_t size, uint32_t checksum) {
  // Where only the first bytes last, weights that fit there take the first slot.
  size_t end = STORE_START + size;
  bool needs_start = STORAGE_LASTING < STORAGE_BYTES && end <= STORAGE_LASTING;
  if (needs_start || stored.size + size > STORE_BYTES + MOST_HELD_BACK) store_forget();
  arriving = {stored.size && stored.number == 0, size, checksum};
  held_back_count = stored.size + size > STORE_BYTES ? stored.size + size - STORE_BYTES : 0;
  held_back_from = slot_address(arriving.number ? arriving : stored);
  strike_out(arriving.number);
}

static void store_write(uint16_t offset, uint8_t byte) {
  if (offset >= arriving.size) return;
  size_t address = slot_address(arriving) + offset;
  if (held_back_at(address)) *held_back_at(address) = byte;
  else storage_write(address, byte);
}

static void store_write_held_back() {
  if (!held_back_count) return;
  store_forget();
  storage_put(held_back_from, held_back, held_back_count);
  held_back_count = 0;
}

static void store_keep_arrived() {
  uint32_t seal = arriving.checksum ^ build_stamp();
  storage_put(arriving.number * RECORD_BYTES, &seal, 4);
  storage_put(arriving.number * RECORD_BYTES + 4, &arriving.size, 2);
  strike_out(!arriving.number);
  storage_commit();
  if (stored.size) discarded = stored;
  stored = arriving;
}

// Erases one byte of discarded weights in an idle moment, which halves the time of the next push.
static void store_tidy() {
  if (!discarded.size || arriving.size || !storage_can_erase()) return;
  size_t address = slot_address(discarded) + (discarded.number ? 0 : discarded.size - 1);
  discarded.size--;
  bool is_in_use = address - slot_address(stored) < stored.size;
  if (!is_in_use) storage_write(address, STORAGE_ERASED);
}
