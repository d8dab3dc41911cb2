/* The world around the chip is the program that started the runner. Whenever the firmware measures
 * something, the runner asks what it is at that moment of the chip's clock, and the chip stands
 * still until the answer comes. So no reading depends on how busy the computer is.
 *
 *   measure PART SECONDS    is answered with numbers, or with none if there is no such part
 *   find PART               is answered with 1, or with nothing
 *   eeprom                  is answered with its bytes, if the world keeps them. Then:
 *   write ADDRESS VALUE     is answered with 1 if the power fails during that write
 *   pins D2=255 B1=127 ...  is not answered
 */

#pragma once

#include <sim_avr.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CYCLES_PER_MS = 16000 };

static avr_t *chip;
static FILE *to_world, *from_world;

static double ms_since(avr_cycle_count_t cycle) {
  return (double)(chip->cycle - cycle) / CYCLES_PER_MS;
}

/* The next of the chip's peripherals of one kind, or with NULL the first. */
static void *next_peripheral(const char *kind, void *after) {
  avr_io_t *io = after ? ((avr_io_t *)after)->next : chip->io_port;
  while (io && strcmp(io->kind, kind)) io = io->next;
  return io;
}

static void world_connect(int socket) {
  to_world = fdopen(socket, "w");
  from_world = fdopen(socket, "r");
}

static int world_answer(double *values, int most) {
  static char *line;
  static size_t size;
  if (fflush(to_world) || getline(&line, &size, from_world) < 0) exit(0);
  int count = 0;
  for (char *at = line, *end; count < most; at = end, count++) {
    double value = strtod(at, &end);
    if (end == at) break;
    values[count] = value;
  }
  return count;
}

/* Gives the number of values. */
static int world_measure(const char *part, avr_cycle_count_t when, double *values, int most) {
  fprintf(to_world, "measure %s %.6f\n", part, when / (CYCLES_PER_MS * 1e3));
  return world_answer(values, most);
}

static bool world_has(const char *part) {
  double yes;
  fprintf(to_world, "find %s\n", part);
  return world_answer(&yes, 1);
}
