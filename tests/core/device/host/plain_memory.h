// What a core defines where constants are read from flash as from any other memory.

#pragma once

struct __FlashStringHelper;
#define PROGMEM
#define PSTR(text) (text)
#define F(text) ((const __FlashStringHelper *)(text))
#define pgm_read_byte(at) (*(const uint8_t *)(at))
#define pgm_read_dword(at) (*(const uint32_t *)(at))
#define strcmp_P strcmp
#define memcpy_P memcpy
