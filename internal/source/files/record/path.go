package record

import (
	"regexp"
	"strconv"
	"strings"
)

// Step is one step of a path into a nested value: a key, or else an index from 0.
type Step struct {
	Key   string
	Index int
}

var step = regexp.MustCompile(`^(?:\.([^.\["]+)|\."([^"]+)"|\["([^"]+)"\]|\['([^']+)'\]|\[(\d{1,9})\])`)

// ParsePath reads a path like address.city, $.tags[0] or $["a.b"]. It returns nil if name is none.
func ParsePath(name string) []Step {
	rest, rooted := strings.CutPrefix(name, "$")
	if !rooted || !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + name
	}
	var steps []Step
	for rest != "" {
		m := step.FindStringSubmatch(rest)
		if m == nil {
			return nil
		}
		index, _ := strconv.Atoi(m[5])
		steps, rest = append(steps, Step{Key: m[1] + m[2] + m[3] + m[4], Index: index}), rest[len(m[0]):]
	}
	return steps
}
