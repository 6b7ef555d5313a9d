package main

func Example() {
	main()
	// Output:
	// Request 1: allowed
	// Request 2: allowed
	// Request 3: allowed
	// Request 4: REJECTED
	// Request 5: REJECTED
}
