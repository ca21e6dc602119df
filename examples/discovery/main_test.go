package main

func Example() {
	main()
	// Output:
	// a starts: the coordinator sees [a]
	// b starts: the coordinator sees [a b]
	// b crashes, and its lease runs out: the coordinator sees [a]
	// a shuts down: the coordinator sees []
}
