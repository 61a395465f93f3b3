// It keeps one block in Go's heap. With LEAK set, it loses others.
package main

// #include <stdlib.h>
// __attribute__((noinline)) static char *planted(void) { char *block = malloc(20); *block = 0; return block; }
import "C"

import (
	"os"
	"unsafe"
)

var kept []unsafe.Pointer

func main() {
	kept = append(kept, C.malloc(50))
	for i := 0; i < 100; i++ {
		block := C.planted()
		if os.Getenv("LEAK") == "" {
			C.free(unsafe.Pointer(block))
		}
	}
	if len(os.Args) > 1 {
		os.Exit(3)
	}
}
