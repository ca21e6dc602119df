// Package torture tries a built chubby binary on real processes, as an operator
// would run it. It covers what the simulator cannot: the drivers, sockets, TLS,
// Pebble and the commands.
//
// It is all tests, which need Linux and are skipped unless -chubby names the
// binary. The Makefile's torture and drills targets run them.
package torture
