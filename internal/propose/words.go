package propose

import (
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Count words a number of things for a comment. The noun's plural ends in s.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}

// Some lists the first few names for a comment, and counts the rest.
func Some(names []string) string {
	const most = 3
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + Count(len(names)-most, "other")
}
