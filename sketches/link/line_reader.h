// Turns the bytes of a line into a command and its values, a word at a time. No line is ever held
// whole, so none can be too long.

#pragma once

#include <Arduino.h>
#include <ctype.h>

#include "current_model.h"

enum Command : uint8_t {
  COMMAND_ID,
  COMMAND_INFER,
  COMMAND_EXACT,
  COMMAND_STREAM,
  COMMAND_LOAD,
  COMMAND_DATA,
  COMMAND_DONE,
  COMMAND_FORGET,
  COMMAND_PAUSE,
  COMMAND_RESUME,
  COMMAND_HELP,
#if SKETCH_WINDOWS
  COMMAND_RESET,
  COMMAND_FEED,
#elif SKETCH_LEARNS
  COMMAND_TEACH,
  COMMAND_LEARN,
  COMMAND_READINGS,
  COMMAND_NETWORK,
#endif
  COMMAND_UNKNOWN,
  COMMAND_NOT_YET,
};
static const char COMMAND_NAMES[][SKETCH_LEARNS ? 9 : 7] PROGMEM = {
  "id", "infer", "exact", "stream", "load", "data", "done", "forget",
  "pause", "resume", "help",
#if SKETCH_WINDOWS
  "reset", "feed",
#elif SKETCH_LEARNS
  "teach", "learn", "readings", "network",
#endif
  "line",
};

const uint8_t CHUNK_WORDS = 8;
const uint8_t DATA_VALUES = CHUNK_WORDS + 2;  // an offset, the chunk and a checksum
const size_t MOST_VALUES = SKETCH_INPUTS > DATA_VALUES ? SKETCH_INPUTS : DATA_VALUES;
const uint8_t LONGEST_WORD = 24;

struct Line {
  Command command = COMMAND_NOT_YET;
  bool has_bad_value = false;
  size_t wanted = 0;  // how many values the command takes
  size_t count = 0;   // of values; it stops at one too many
  union {
    float numbers[MOST_VALUES];
    uint32_t words[MOST_VALUES];
  };
  uint8_t word_length = 0;  // it stops at one too many, too
  char word[LONGEST_WORD + 2];
};

// Whether its values are the model's inputs.
static bool link_takes_inputs(Command command) {
#if SKETCH_WINDOWS
  if (command == COMMAND_FEED) return true;
#endif
  return command == COMMAND_INFER || command == COMMAND_EXACT;
}

static size_t values_taken_by(Command command) {
  if (link_takes_inputs(command)) return current_inputs();
  switch (command) {
    case COMMAND_STREAM: return 1;
    case COMMAND_LOAD: return 2;
    case COMMAND_DATA: return DATA_VALUES;
#if SKETCH_LEARNS
    case COMMAND_TEACH: return 1 + SKETCH_INPUTS;
    case COMMAND_FORGET:
    case COMMAND_READINGS: return 1;
#endif
    default: return 0;
  }
}

static Command command_named(const char *word) {
  uint8_t command = 0;
  while (command < COMMAND_UNKNOWN && strcmp_P(word, COMMAND_NAMES[command])) command++;
  return (Command)command;
}

// The 32 bits themselves, as x and up to eight hex digits.
static bool parse_bits(const char *digits, uint32_t *bits) {
  uint8_t count = 0;
  for (*bits = 0; isxdigit(digits[count]); count++)
    *bits = *bits << 4 | (isdigit(digits[count]) ? digits[count] - '0' : digits[count] - 'a' + 10);
  return count >= 1 && count <= 8 && !digits[count];
}

static bool parse_decimal(const char *word, float *number) {
  *number = NAN;
  if (!strcmp_P(word, PSTR("nan"))) return true;
  if (word[strspn(word, "0123456789+-.e")]) return false;
  char *end;
  *number = strtod(word, &end);
  return !*end;
}

static bool parse_value(Line *line, size_t at) {
  const char *word = line->word;
  if (line->command == COMMAND_STREAM) {
    line->words[at] = !strcmp_P(word, PSTR("on"));
    return line->words[at] || !strcmp_P(word, PSTR("off"));
  }
  bool takes_numbers = link_takes_inputs(line->command);
#if SKETCH_LEARNS
  if (!at && (line->command == COMMAND_FORGET || line->command >= COMMAND_TEACH)) {
    line->words[0] = learner_class_named(word);
    return true;
  }
  takes_numbers |= line->command == COMMAND_TEACH;
#endif
  if (word[0] == 'x') return parse_bits(word + 1, &line->words[at]);
  return takes_numbers && parse_decimal(word, &line->numbers[at]);
}

static void line_end_word(Line *line) {
  if (!line->word_length) return;
  bool too_long = line->word_length > LONGEST_WORD;
  line->word[line->word_length] = 0;
  line->word_length = 0;

  if (line->command == COMMAND_NOT_YET) {
    line->command = command_named(line->word);
    line->wanted = values_taken_by(line->command);
  } else if (line->count <= line->wanted) {
    size_t at = line->count++;
    if (at < line->wanted && (!parse_value(line, at) || too_long)) line->has_bad_value = true;
  }
}

// Takes one byte. True when it ends a line that is not blank.
static bool line_take(Line *line, uint8_t byte) {
  bool ends_line = byte == '\n' || byte == '\r';
  if (ends_line || byte == ' ' || byte == '\t' || byte == ',')
    line_end_word(line);
  else if (line->word_length <= LONGEST_WORD)
    line->word[line->word_length++] = byte > ' ' && byte < 127 ? tolower(byte) : '?';
  return ends_line && line->command != COMMAND_NOT_YET;
}

// Whether the line so far could still turn out to be a good command.
static bool line_is_promising(const Line *line) {
  return line->command < COMMAND_UNKNOWN && !line->has_bad_value &&
         line->count <= line->wanted && line->word_length <= LONGEST_WORD;
}

static void line_clear(Line *line) {
  line->command = COMMAND_NOT_YET;
  line->has_bad_value = false;
  line->count = 0;
}
