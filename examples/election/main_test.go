package main

func Example() {
	main()
	// Output:
	// a is elected, and a client finds the primary at a.example:8080
	// a crashes with a write still on its way, and b waits for a's lease to run out
	// b is elected, and a client finds the primary at b.example:8080
	// a's write arrives; turned away as stale: true
	// the store holds "written by b"
}
