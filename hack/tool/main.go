// Command tool prints the path of a program that the project needs, and installs it first if it is missing.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: tool NAME")
	}
	path, err := tools.Find(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
}
