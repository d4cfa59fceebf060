// Bulkhead loads many organisations' data into one warehouse.
package main

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
