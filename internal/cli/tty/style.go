package tty

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Screen is what is known about where output goes. The zero value is a pipe.
type Screen struct {
	Terminal bool // a person is looking at it
	Styled   bool // it takes colours and redrawn lines
	Columns  int  // 0 if there is no edge
}

// Detect looks at w and the environment. It sends nothing to the terminal.
func Detect(w io.Writer) Screen {
	file, ok := w.(*os.File)
	if !ok {
		return Screen{}
	}
	fd := int(file.Fd())
	if !term.IsTerminal(fd) {
		return Screen{}
	}
	columns, _, _ := term.GetSize(fd) // 0 if the terminal does not say
	return Screen{Terminal: true, Styled: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Columns: columns}
}

// Style is a way to set text off. It never carries a meaning that the words lack.
type Style string

// The styles, from the terminal's own palette, so that they suit light and dark themes.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Blue   Style = "34"
	Cyan   Style = "36"
)

// Paint styles safe text, if the screen takes that.
func (s Screen) Paint(style Style, text string) string {
	if !s.Styled || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
