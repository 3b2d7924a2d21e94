// Decides each shell command that it is given, and records it. It runs none of them.
//
//	CGO_LDFLAGS="-L$LIB -Wl,-rpath,$LIB" go run . 'ls' 'git push' 'cat .env'
package main

/*
#cgo CFLAGS: -I${SRCDIR}/..
#cgo LDFLAGS: -lcallgate_c
#include <stdlib.h>
#include "callgate.h"
*/
import "C"

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"unsafe"
)

// Gate is safe for any number of goroutines.
type Gate struct{ inner *C.callgate_gate }

// Decision names its Request if the call waits for a person.
type Decision struct{ Verdict, Rule, Reason, Request string }

func take(text *C.char) string {
	defer C.callgate_free(text)
	return C.GoString(text)
}

// Open uses the user's own policies and state, as the callgate command does.
func Open() (Gate, error) {
	var out *C.char
	gate := C.callgate_open(nil, &out)
	if message := take(out); gate == nil {
		return Gate{}, errors.New(message)
	}
	return Gate{gate}, nil
}

// Close frees the gate.
func (gate Gate) Close() { C.callgate_close(gate.inner) }

// Submit decides a call, and puts an ask in the approval queue.
func (gate Gate) Submit(call map[string]any) (decision Decision, err error) {
	text, err := json.Marshal(call)
	if err != nil {
		return Decision{Verdict: "deny"}, err
	}
	input := C.CString(string(text))
	defer C.free(unsafe.Pointer(input))
	var out *C.char
	C.callgate_submit(gate.inner, input, &out)
	err = json.Unmarshal([]byte(take(out)), &decision)
	return decision, err
}

func main() {
	gate, err := Open()
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close()
	for _, command := range os.Args[1:] {
		decision, err := gate.Submit(map[string]any{"command": command, "cwd": ".", "agent": "go", "session": "example"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(decision.Verdict, decision.Rule, decision.Request)
	}
}
