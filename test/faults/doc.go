// Package faults is the fault harness. Clients write to and read from several
// real servers on one store, while it kills them, restarts PostgreSQL, cuts
// connections, fills the disk and makes the language model hang. It runs on Linux.
//
//	go test ./test/faults                                  # short
//	go test ./test/faults -v -kills 200 -seed 7 -timeout 1h
//
// The seed fixes the order of the faults and each client's choices, but not their timing.
package faults
