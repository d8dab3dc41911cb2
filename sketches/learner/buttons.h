// A button for each class, between its pin and GND. One teaches its class; two, held, forget all.

#pragma once

#include "backprop.h"
#include "board.h"

namespace link_learner {

const uint8_t NO_BUTTON = 255, TWO_BUTTONS = CLASSES;
const uint8_t BUTTON_SETTLES = 30;  // milliseconds
const uint16_t BUTTONS_HELD = 2000;

static const uint8_t BUTTON_PINS[CLASSES] = {LEARNER_BUTTONS};
static uint8_t button_pressed = NO_BUTTON;  // until it has been dealt with

static void buttons_begin() {
  for (uint8_t pin : BUTTON_PINS)
    if (link_pin_is_spare(pin)) pinMode(pin, INPUT_PULLUP);
}

static void buttons_watch() {
  static uint32_t looked, changed;
  static uint8_t were_down;
  static bool is_armed = true;  // not until all are let go, after a press
  if (millis() == looked) return;
  looked = millis();

  uint8_t count = 0, down = 0, last = 0;
  for (uint8_t at = 0; at < CLASSES; at++)
    if (link_pin_is_spare(BUTTON_PINS[at]) && digitalRead(BUTTON_PINS[at]) == LOW)
      count++, down |= 1 << at, last = at;
  if (down != were_down) were_down = down, changed = looked;
  if (looked - changed < BUTTON_SETTLES) return;

  if (count == 1 && is_armed) button_pressed = last;
  if (count > 1 && looked - changed >= BUTTONS_HELD) button_pressed = TWO_BUTTONS, changed = looked;
  is_armed = !count;
}

}  // namespace link_learner
