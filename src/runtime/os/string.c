/*
 * Private copies of the <string.h> functions that the runtime, src/common and the compiler call. The program may have
 * replaced libc's with ones that allocate or are not ready yet. The version script keeps these out of its sight.
 */
#include <stdint.h>
#include <string.h>

typedef struct {
	char bytes[16];
} __attribute__((may_alias)) piece;

/* Keeps the compiler from turning a loop back into a call of the function that it is in. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

void *memmove(void *dest, const void *src, size_t n)
{
	char *to = dest;
	const char *from = src;

	if ((uintptr_t)to - (uintptr_t)from >= n) {
		for (; n >= sizeof(piece); n -= sizeof(piece), to += sizeof(piece), from += sizeof(piece)) {
			piece moved = *(const piece *)from;

			*(piece *)to = moved;
			OPAQUE(to);
		}
		while (n--) {
			*to++ = *from++;
			OPAQUE(to);
		}
		return dest;
	}
	while (n >= sizeof(piece)) {
		n -= sizeof(piece);
		piece moved = *(const piece *)(from + n);

		*(piece *)(to + n) = moved;
		OPAQUE(n);
	}
	while (n--) {
		to[n] = from[n];
		OPAQUE(n);
	}
	return dest;
}

void *memcpy(void *dest, const void *src, size_t n) __attribute__((alias("memmove")));

void *memset(void *s, int c, size_t n)
{
	uint64_t word = 0x0101010101010101U * (unsigned char)c;
	union {
		uint64_t words[2];
		piece whole;
	} filled = { { word, word } };
	char *to = s;

	for (; n >= sizeof(piece); n -= sizeof(piece), to += sizeof(piece)) {
		*(piece *)to = filled.whole;
		OPAQUE(to);
	}
	while (n--) {
		*to++ = (char)c;
		OPAQUE(to);
	}
	return s;
}

int memcmp(const void *s1, const void *s2, size_t n)
{
	const unsigned char *left = s1, *right = s2;

	for (size_t i = 0; i < n; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

size_t strlen(const char *s)
{
	size_t length = 0;

	while (s[length]) {
		length++;
		OPAQUE(length);
	}
	return length;
}

int strncmp(const char *s1, const char *s2, size_t n)
{
	for (; n && *s1 && *s1 == *s2; n--)
		s1++, s2++;
	return n ? (unsigned char)*s1 - (unsigned char)*s2 : 0;
}

int strcmp(const char *s1, const char *s2)
{
	return strncmp(s1, s2, PTRDIFF_MAX);
}

/* From glibc 2.43 on, these three names are also macros. */
char *(strchr)(const char *s, int c)
{
	for (; *s != (char)c; s++)
		if (!*s)
			return NULL;
	return (char *)s;
}

char *(strrchr)(const char *s, int c)
{
	const char *last = NULL;

	do
		if (*s == (char)c)
			last = s;
	while (*s++);
	return (char *)last;
}

char *(strstr)(const char *haystack, const char *needle)
{
	for (size_t length = strlen(needle); strncmp(haystack, needle, length) != 0; haystack++)
		if (!*haystack)
			return NULL;
	return (char *)haystack;
}
