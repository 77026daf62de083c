// Command typecheck checks the module's source for other platforms, such as darwin/arm64. That takes a tenth as long as compiling for them.
package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	for _, platform := range os.Args[1:] {
		system, architecture, _ := strings.Cut(platform, "/")
		config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS="+system, "GOARCH="+architecture)}
		loaded, err := packages.Load(config, "./...")
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		if err != nil || packages.PrintErrors(loaded) > 0 {
			fmt.Fprintln(os.Stderr, "the source does not build for", platform)
			os.Exit(1)
		}
	}
}
