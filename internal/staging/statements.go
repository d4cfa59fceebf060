package staging

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// statements has the text under each "-- name:" line of the SQL files.
var statements = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	files, _ := fs.Glob(sqlFiles, "sql/*.sql")
	for _, file := range files {
		text, _ := sqlFiles.ReadFile(file)
		for _, statement := range strings.Split(string(text), "-- name: ")[1:] {
			name, body, _ := strings.Cut(statement, "\n")
			all[name] = strings.TrimSpace(body)
		}
	}
	return all
})

// vars gives SQL for the {holes} of a statement. Users' text must already be quoted.
type vars map[string]string

// render fills a named statement from the first of scopes that has each hole.
// What it fills in is not searched for holes, so users' braces stay text.
func render(name string, scopes ...vars) string {
	rest, ok := statements()[name]
	if !ok {
		panic("no statement " + name)
	}
	var text strings.Builder
	for {
		before, after, found := strings.Cut(rest, "{")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var hole string
		hole, rest, _ = strings.Cut(after, "}")
		text.WriteString(lookUp(name, hole, scopes))
	}
}

func lookUp(statement, hole string, scopes []vars) string {
	for _, scope := range scopes {
		if value, ok := scope[hole]; ok {
			return value
		}
	}
	if value, ok := constants[hole]; ok {
		return value
	}
	panic(fmt.Sprintf("statement %s has nothing for {%s}", statement, hole))
}
