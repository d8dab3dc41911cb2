// Makes pins follow the answer: high for a label, PWM for a number. settings.h lists them by name,
// and the names are looked up in whichever model answers, so a push may add or reorder them.

#pragma once

#include "answer.h"
#include "schedule.h"

#ifdef SKETCH_PINS
struct LinkPin {
  char name[SKETCH_LONGEST_PIN_NAME + 1];
  uint8_t pin;
  float low, high;
};
static const LinkPin LINK_PINS[] PROGMEM = {SKETCH_PINS};
const uint8_t LINK_PIN_COUNT = sizeof LINK_PINS / sizeof *LINK_PINS;

// What a pin's name stands for in the current model.
struct LinkSource {
  enum : uint8_t { IS_ABSENT, IS_LABEL, IS_NUMBER } kind;
  int index;
};

static LinkSource link_pin_source(const char *name) {
  int label = link_find_label(name), value = link_find_value(name);
  if (label != LINK_UNKNOWN) return {LinkSource::IS_LABEL, label};
  if (value != LINK_UNKNOWN) return {LinkSource::IS_NUMBER, value};
  bool is_unknown = link_name_is(current_label_char, LINK_UNKNOWN, name, true);
  return {is_unknown ? LinkSource::IS_LABEL : LinkSource::IS_ABSENT, LINK_UNKNOWN};
}

// From 0 to 255. A number beyond its range stops at the end.
static uint8_t link_pin_duty(const LinkPin &output, const LinkSource &source) {
  if (!link_has_answer || source.kind == LinkSource::IS_ABSENT) return 0;
  if (source.kind == LinkSource::IS_LABEL) return link_latest.label == source.index ? 255 : 0;
  if (link_latest.label == LINK_UNKNOWN) return 0;
  float duty = (link_latest.outputs[source.index] - output.low) / (output.high - output.low) * 255;
  return duty > 0 ? (duty < 255 ? duty + 0.5f : 255) : 0;
}

inline void link_set_pins() {
  static LinkSource sources[LINK_PIN_COUNT];
  uint8_t duty = 0;
  for (uint8_t at = 0; at < LINK_PIN_COUNT; at++) {
    LinkPin output;
    memcpy_P(&output, &LINK_PINS[at], sizeof output);
    if (!link_pin_is_spare(output.pin)) {
      link_notice(F("an output pin is in use on this board: export again, with --board"));
      continue;
    }
    if (current_is_new) {
      sources[at] = link_pin_source(output.name);
      pinMode(output.pin, OUTPUT);
    }
    uint8_t own = link_pin_duty(output, sources[at]);
    if (own > duty) duty = own;
    // Names that share a pin stand together, and any of them turns it on.
    if (at + 1 < LINK_PIN_COUNT && pgm_read_byte(&LINK_PINS[at + 1].pin) == output.pin) continue;
    if (sources[at].kind == LinkSource::IS_NUMBER) analogWrite(output.pin, duty);
    else digitalWrite(output.pin, duty ? HIGH : LOW);
    duty = 0;
  }
  current_is_new = false;
}
#else
inline void link_set_pins() {}
#endif
