// Stacks recurses in goroutines whose stacks the runtime grows, moves and scans, and prints how
// often it called each function. It ends with status 7.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
)

const (
	rounds     = 5
	goroutines = 4
	depth      = 500
)

// When the stack is too small, the prologue has it grown and then jumps back to the entry.
//
//go:noinline
func descend(level int, above *[32]int) int {
	var frame [32]int
	frame[level%32] = above[(level+1)%32] + level
	if level == 1 {
		runtime.GC()
		return frame[1]
	}
	return descend(level-1, &frame)*3%1000003 + frame[level%32]
}

//go:noinline
func round() (sum int) {
	results := make(chan int)
	for i := 0; i < goroutines; i++ {
		go func() { results <- descend(depth, new([32]int)) }()
	}
	for i := 0; i < goroutines; i++ {
		sum += <-results
	}
	return sum
}

func main() {
	fmt.Fprintln(os.Stderr, "waiting: ready")
	bufio.NewReader(os.Stdin).ReadString('\n')
	checksum := 0
	for i := 0; i < rounds; i++ {
		checksum += round()
	}
	fmt.Printf(`{"rounds":%d,"descents":%d,"checksum":%d}`+"\n",
		rounds, rounds*goroutines*depth, checksum)
	os.Exit(7)
}
