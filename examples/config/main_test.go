package main

func Example() {
	main()
	// Output:
	// the operator writes "hello", and the next requests are answered: map[hello:100000]
	// the operator writes "bonjour", and the next requests are answered: map[bonjour:100000]
	// the cell's master is killed
	// the operator writes "hola", and the next requests are answered: map[hola:100000]
}
