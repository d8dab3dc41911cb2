/* The analog inputs. The world gives each one's voltage, in counts of a 5 V reference.
 * simavr times the conversions; its own results are off by one, and stop at a Mega's A7. */

#pragma once

#include <avr_adc.h>

#include "world.h"

enum { ANALOG_INPUTS = 16, SUPPLY_MILLIVOLTS = 5000 };

static avr_adc_t *adc;
static uint16_t adc_result;

static void adc_on_start(avr_irq_t *irq, uint32_t value, void *context) {
  (void)irq, (void)value, (void)context;
  static double counts[ANALOG_INPUTS];
  static avr_cycle_count_t measured_at, converted_at;
  /* Conversions that follow one another closely are one reading, and see one moment. */
  if (!measured_at || ms_since(converted_at) > 0.3 || ms_since(measured_at) > 5) {
    memset(counts, 0, sizeof counts);
    world_measure("analog", measured_at = chip->cycle, counts, ANALOG_INPUTS);
  }
  converted_at = chip->cycle;

  avr_adc_mux_t input = adc->muxmode[avr_regbit_get_array(chip, adc->mux, ARRAY_SIZE(adc->mux))];
  double count = input.kind == ADC_MUX_SINGLE ? counts[input.src]
                 : input.kind == ADC_MUX_REF  ? 1024.0 * input.src / SUPPLY_MILLIVOLTS
                                              : 0;
  uint16_t reference = adc->ref_values[avr_regbit_get_array(chip, adc->ref, ARRAY_SIZE(adc->ref))];
  if (reference >= ADC_VREF_V110) count *= (double)SUPPLY_MILLIVOLTS / reference;
  adc_result = count < 1023 ? count + 0.5 : 1023;
}

static uint8_t adc_on_read(avr_t *avr, avr_io_addr_t address, void *context) {
  (void)context;
  uint16_t result = adc_result << (avr_regbit_get(avr, adc->adlar) ? 6 : 0);
  return address == adc->r_adcl ? result & 0xFF : result >> 8;
}

static void adc_attach(void) {
  adc = next_peripheral("adc", NULL);
  avr_irq_register_notify(adc->io.irq + ADC_IRQ_OUT_TRIGGER, adc_on_start, NULL);
  chip->io[AVR_DATA_TO_IO(adc->r_adcl)].r.c = adc_on_read;
  chip->io[AVR_DATA_TO_IO(adc->r_adch)].r.c = adc_on_read;
}
